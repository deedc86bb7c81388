"""A pass needs evidence, and a crash that no value has a say in is a fault."""

import json
from collections import UserList

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph

from properties import StandInModel
from properties.audit.core.budget import Budget
from properties.audit.search.first_turns import FirstTurns
from properties.reports import audits
from tests.audit.stand_ins.helpers import tool_loop
from tests.audit.support import brief, broken, chain, keys, only, quick, quick_replay

pytestmark = pytest.mark.any_langgraph

State = keys(question=str, answer=str)
MODEL = StandInModel()
STAFF = {"ann": {"desk": 4}, "bob": {"room": 2}}


class Clerk:
    def file(self, state):
        return {"answer": self.stamp(state["question"])}


def import_late(state):
    import a_package_that_nobody_has  # noqa: F401


def behind_a_question(work):
    builder = StateGraph(State).add_node("receive", lambda _: {"answer": ""}).add_node("work", work)
    route = lambda state: "work" if state["question"] else END  # noqa: E731
    return builder.add_edge(START, "receive").add_conditional_edges("receive", route, ["work", END])


@pytest.mark.parametrize(
    ("work", "advice"),
    [
        (lambda state: {"answer": "No. " + len(state["question"])}, "types"),
        (lambda state: {"answer": state["quest"]}, "never has 'quest'"),
        (lambda state: {"answer": "{asked} {tone}".format(asked=1)}, "that name"),  # noqa: F524
        (Clerk().file, "Define 'stamp'"),
        (import_late, "Install"),
        (lambda state: {"answer": open("absent/prompt.txt").read()}, "Add the file"),  # noqa: SIM115, PTH123
    ],
)
def test_a_statement_that_no_draw_gets_past_is_a_fault(work, advice):
    graph = behind_a_question(work)
    result = brief(graph)
    assert broken(result) == broken(quick_replay(result, graph)) == ["completes"]
    assert advice in only(result, "completes").hint and result.nodes_not_reached == ("work",)


def test_a_record_of_the_users_own_that_lacks_a_key_is_a_fault():
    def seat(state):
        if person := STAFF.get(state["question"]):
            return {"answer": str(person["desk"])}

    finding = only(brief(chain(State, seat), examples=12, shrinking=True), "completes")
    assert (finding.severity, finding.input["question"]) == ("fault", "bob")


@pytest.mark.parametrize(
    "work",
    [
        lambda state: {"answer": state["question"].split("§")[3]},
        lambda state: {"answer": {}[state["question"]]},
    ],
)
def test_a_node_that_may_be_refusing_nonsense_is_no_fault_and_no_pass(work):
    result = brief(behind_a_question(work))
    assert (result.verdict, result.nodes_not_reached) == ("inconclusive", ("work",))
    assert result.finished and "ended in" in result.obstacles[0]


def with_a_node_that_never_runs():
    builder = chain(keys(n=int), lambda _: None).add_node("pay", lambda _: None)
    return builder.add_conditional_edges("n0", lambda _: END, ["pay", END])


def test_a_node_that_never_ran_is_no_pass_until_a_baseline_accepts_it(tmp_path):
    graph, file = with_a_node_that_never_runs(), tmp_path / "known.json"
    assert brief(graph).verdict == "inconclusive"
    assert brief(graph, min_reach=50).passed()
    assert brief(graph, baseline=file, update_baseline=True).passed()
    assert json.loads(file.read_text())["unreached"] == {"graph": ["pay"]}
    assert brief(graph, baseline=file).passed()
    graph.add_node("refund", lambda _: None)
    assert brief(graph, baseline=file).verdict == "inconclusive"


def test_a_tool_that_never_returned_is_no_pass():
    @tool
    def book(seat: int) -> str:
        """Book a seat."""
        raise NotImplementedError

    graph = tool_loop(MODEL, [book])
    result = brief(graph)
    assert (result.verdict, result.tools_not_returned) == ("inconclusive", ("book",))
    stubbed = brief(graph, stubs={"book": "done"})
    assert (stubbed.verdict, stubbed.tools) == ("passed", {"book": "stubbed"})


def chat():
    return chain(State, lambda _: {"answer": str(MODEL.invoke("Hi").content)}).compile(
        MemorySaver()
    )


def test_each_phase_gets_its_share_of_the_time(monkeypatch):
    """The first phase would go on for ever, and each of its runs takes a second."""
    now, take = UserList([0.0]), FirstTurns.take

    def slowly(*args, **options):
        now.append(now[-1] + 1)
        take(*args, **options)

    monkeypatch.setattr(FirstTurns, "take", slowly)
    for module in ("core.budget", "search.loop"):
        clock = type("Clock", (), {"monotonic": staticmethod(lambda: now[-1])})
        monkeypatch.setattr(f"properties.audit.{module}.time", clock)
    result = quick(chat(), examples=1_000, max_time=20)
    assert result.interrupted and result.threads and result.bad_days and result.passed()


def test_a_phase_that_never_ran_is_no_pass(monkeypatch):
    steps = iter(range(3))
    monkeypatch.setattr(Budget, "may_search", lambda _: next(steps, None) is not None)
    result = quick(chat())
    assert result.finished and not result.nodes_not_reached and result.verdict == "inconclusive"
    assert "did not get to later turns or injected faults" in audits.render(
        "text", [result], "warning"
    )


ROOMS = {"r-1": 2, "r-2": 5, "r-3": 40, "r-4": 3}
RATES = {"small": 80, "medium": 120}


def test_a_table_that_lacks_a_key_of_the_codes_own_choosing_is_a_fault():
    def price(state):
        beds = ROOMS.get(state["room"], 0)
        size = "small" if beds < 3 else "medium" if beds < 9 else "hall"
        return {"rate": RATES[size]} if state["wish"] == "quote" else None

    graph = chain(keys(room=str, wish=str, rate=int), price)
    found = only(brief(graph, examples=60, shrinking=True), "completes")
    assert (found.severity, found.input["room"], found.input["wish"]) == ("fault", "r-3", "quote")


def test_a_table_that_lacks_a_generated_key_is_only_a_note():
    graph = chain(keys(size=str, rate=int), lambda state: {"rate": RATES[state["size"].lower()]})
    assert only(result := brief(graph), "completes").severity == "note" and result.passed()


def test_a_part_of_the_budget_ends_before_the_search_does():
    budget = Budget(1_000)
    assert budget.part(0.5)() and not budget.part(0)() and budget.may_search()
