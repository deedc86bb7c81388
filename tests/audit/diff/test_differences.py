"""What a diff finds, and what it lets pass."""

import pytest

from properties import UsageError, assert_equivalent, diff_graphs, replay
from properties.audit.source import line_at

pytestmark = pytest.mark.any_langgraph

REFUND = """
    LIMIT = 500

    class State(TypedDict):
        amount: int
        paid: int

    def review(state):
        if state["amount"] >= LIMIT:
            return {"paid": state["amount"] * (interrupt("Pay it? (yes/no)") == "yes")}
        return {"paid": state["amount"]}

    graph = row(State, review).compile()
"""
TRIAGE = """
    class State(TypedDict):
        text: str
        verdict: str

    def triage(state):
        reply = model.invoke(f"Say spam or ham. {state['text']}").content
        return {"verdict": "spam" if "spam" in reply else "ham"}

    def confirm(state):
        if state["verdict"] == "spam" and interrupt("Delete it? (yes/no)") == "no":
            return {"verdict": "kept"}
        return {}

    graph = row(State, triage, confirm).compile()
"""
COUNT = """
    class State(TypedDict):
        n: int
        out: str

    def work(state):
        return {"out": str(state["n"])}

    graph = row(State, work).compile()
"""


def blamed(finding):
    return line_at(finding.location).strip()


def rows(finding, kind):
    return [step["text"] for step in finding.story if step["kind"] == kind]


def test_a_boundary_is_one_finding_with_both_sides_and_its_line(versions):
    old, new = versions(REFUND, {">= LIMIT": "> LIMIT"})

    result = diff_graphs(old, new, seed=0, examples=8)

    [finding] = result.findings
    assert (finding.law, finding.severity) == ("same-pauses", "fault")
    assert finding.input == {"amount": 500}
    assert rows(finding, "old")[0] == "question to a person: 'Pay it? (yes/no)'"
    assert rows(finding, "new")[0] == "question to a person: none"
    assert rows(finding, "line was") == ['if state["amount"] >= LIMIT:']
    assert blamed(finding) == 'if state["amount"] > LIMIT:'


def test_a_changed_constant_is_the_cause(diff):
    [finding] = diff(REFUND, {"LIMIT = 500": "LIMIT = 900"}, examples=8).findings

    assert blamed(finding) == "LIMIT = 900"
    assert 500 <= finding.input["amount"] < 900


def test_a_threshold_that_only_the_old_version_has_is_found(diff):
    guard = 'if state["n"] == 7341:\n            return {"out": "lucky"}\n        return {"out": s'
    source = COUNT.replace('return {"out": s', guard)

    result = diff(source, {'if state["n"] == 7341:\n        return {"out": "lucky"}\n    ': ""})

    [finding] = result.findings
    assert finding.message == "The result's 'out' was 'lucky', and is now '7341'."


def test_two_causes_in_one_run_are_two_findings_and_a_harmless_edit_is_none(diff):
    source = """
        class State(TypedDict):
            n: int
            a: int
            b: int
            c: int

        def first(state):
            return {"a": state["n"] + 1}

        def second(state):
            return {"b": state["n"] + 2}

        def third(state):
            return {"c": state["a"] * 2}

        graph = row(State, first, second, third).compile()
    """

    result = diff(source, {"+ 1": "+ 10", "+ 2": "+ 20", 'state["a"] * 2': '2 * state["a"]'})

    assert sorted(map(blamed, result.findings)) == [
        'return {"a": state["n"] + 10}',
        'return {"b": state["n"] + 20}',
    ]


def test_a_change_of_wiring_is_blamed_on_the_wiring(diff):
    edits = {"triage, confirm).compile": "triage).compile"}

    [finding] = diff(TRIAGE, edits, examples=10).failures()

    assert blamed(finding).startswith("graph = row(")


def test_renamed_split_and_asynchronous_nodes_are_no_difference(diff):
    edits = {
        "    verdict: str": "    verdict: str\n    reply: str",
        "def triage(state):\n    reply = ": 'async def ask(state):\n    return {"reply": ',
        "model.invoke(f\"Say spam or ham. {state['text']}\").content\n": (
            "(await model.ainvoke(f\"Say spam or ham. {state['text']}\")).content}\n\n"
            'def read(state):\n    reply = state["reply"]\n'
        ),
        "confirm": "double_check",
        "row(State, triage,": "row(State, ask, read,",
    }

    result = diff(TRIAGE, edits, examples=12)

    assert result.verdict == "passed"
    assert [finding.severity for finding in result.findings] == ["note"]
    assert "'reply' is new" in result.findings[0].message


def test_renamed_parallel_nodes_get_the_replies_to_their_own_questions(diff):
    source = """
        class State(TypedDict):
            topic: str
            notes: Annotated[list[str], operator.add]

        def apples(state):
            return {"notes": ["for " + model.invoke("Argue for it").content]}

        def pears(state):
            return {"notes": ["against " + str("no" in model.invoke("Argue against it").content)]}

        builder = StateGraph(State).add_node(apples).add_node(pears)
        graph = builder.add_edge(START, apples.__name__).add_edge(START, pears.__name__).compile()
    """

    result = diff(source, {"apples": "zebras"})

    assert (result.verdict, result.findings) == ("passed", ())


def test_a_renamed_breakpoint_gets_the_same_edit_and_a_lost_inner_key_is_a_note(diff):
    source = """
        class State(TypedDict):
            n: int
            mood: str
            half: int
            out: int

        def prepare(state):
            return {"mood": "calm", "half": state["n"]}

        def finish(state):
            match state["mood"]:
                case "cross":
                    return {"out": -1}
            return {"out": state["half"]}

        graph = row(State, prepare, finish)
        graph = graph.compile(checkpointer=MemorySaver(), interrupt_before=["finish"])
    """
    edits = {"finish": "close", "    half: int\n": "", ', "half": state["n"]': "", '"half"': '"n"'}

    result = diff(source, edits)

    assert result.verdict == "passed"
    assert [finding.message for finding in result.findings] == ["The result's 'half' is gone: 0."]


def test_a_loop_that_no_longer_ends_is_a_difference(diff):
    source = """
        class State(TypedDict):
            topic: str
            rounds: int

        def write(state):
            model.invoke("Write")
            return {"rounds": state.get("rounds", 0) + 1}

        def again(state):
            return END if state["rounds"] > 1 else "write"

        graph = row(State, write).add_conditional_edges("write", again).compile()
        graph = graph.with_config(recursion_limit=6)
    """

    [finding] = diff(source, {"+ 1}": "* 1}"}, examples=1).failures()

    assert finding.message == "The old version ends, and the new one does not end."


def test_an_input_that_one_version_refuses_is_a_difference(diff):
    source = """
        from pydantic import BaseModel, Field

        class State(BaseModel):
            n: int = Field(ge=1)

        def work(state):
            return {"n": state.n + 1}

        graph = row(State, work).compile()
    """

    [finding] = diff(source, {"ge=1": "ge=0"}, examples=2).findings

    assert finding.message == "The old version raises ValidationError, and the new one ends."
    assert blamed(finding) == "n: int = Field(ge=0)"


def test_an_old_version_that_ends_its_process_is_no_pass(diff):
    leaving = 'if state["n"] == 7341:\n            posix._exit(1)\n        return {"out": s'
    source = "\n    import posix" + COUNT.replace('return {"out": s', leaving)

    result = diff(source, {"posix._exit(1)": "pass"})

    assert result.verdict == "inconclusive"
    assert "The old version ended its process." in result.obstacles


def test_ids_times_and_chance_are_left_out_and_what_is_beside_them_is_not(diff):
    noisy = (
        """f"{uuid.uuid4()} paid {state['n']} on {datetime.datetime.now()} {random.random()}" """
    )
    source = COUNT.replace('str(state["n"])', noisy)

    source = source.replace("out: str", "out: str\n        luck: list")
    source = source.replace('{"out":', '{"luck": [1] * random.randrange(9), "out":')

    result = diff(source, {"work": "labour", "paid": "owed"}, examples=3)

    [finding] = result.findings
    assert "'out' was '... paid 0 on " in finding.message
    assert "left out of the result's 'luck'" in " ".join(skip.reason for skip in result.skipped)


def test_new_wording_is_a_note_and_a_lost_value_a_warning(diff):
    source = """
        class State(TypedDict):
            text: str

        def greet(state):
            model.invoke("Be kind. " * 30 + f"Greet the author of {state['text']}")

        def judge(state):
            model.invoke(f"Judge this: {state['text']}.")

        graph = row(State, greet, judge).compile()
    """

    blind, reworded = diff(source, {"Greet": "Welcome", "{state['text']}.": "."}).findings

    assert (blind.law, blind.severity, blind.node) == ("same-prompts", "warning", "judge")
    assert (reworded.law, reworded.severity, reworded.node) == ("same-prompts", "note", "greet")
    assert "Greet the author" in reworded.message
    assert "Welcome the author" in reworded.message


def test_a_lost_handler_shows_under_an_injected_fault_and_is_replayed(versions):
    source = COUNT.replace(
        'return {"out": str(state["n"])}',
        """try:
            return {"out": model.invoke("Hello").content}
        except (ConnectionError, TimeoutError):
            return {"out": "later"}""",
    )

    old, new = versions(source, {"ConnectionError, TimeoutError": "ConnectionError,"})

    result = diff_graphs(old, new, seed=0, examples=2)

    [finding] = result.findings
    assert finding.message == "The old version ends, and the new one raises TimeoutError."
    assert blamed(finding) == "except (ConnectionError,):"
    assert replay(result, new, old=old).verdict == "failed"
    assert replay(result, new, old=new).verdict == "passed"


def test_a_difference_in_a_later_turn_is_found(diff):
    source = """
        class Input(TypedDict):
            n: int

        class State(Input):
            total: int

        def add(state):
            return {"total": state.get("total", 0) + 1}

        graph = row(State, add).compile(checkpointer=MemorySaver())
    """

    [finding] = diff(source, {'state.get("total", 0) + 1': "1"}, turns=2).findings

    assert finding.message == "In turn 2, the result's 'total' was 2, and is now 1."


def test_requests_statements_files_and_the_store_are_compared(diff):
    source = """
        from langgraph.store.base import BaseStore
        from langgraph.store.memory import InMemoryStore

        class State(TypedDict):
            user: str

        def fetch(state):
            urllib.request.urlopen("https://shop.invalid/orders?limit=5").read()

        def save(state):
            database = sqlite3.connect(":memory:")
            database.execute("CREATE TABLE seen (n)")
            database.execute("INSERT INTO seen VALUES (?)", [1])

        def log(state):
            with open("seen.txt", "w") as file:
                file.write("one")

        def remember(state, *, store: BaseStore):
            store.get(("notes",), "latest")
            store.search(("notes",))
            store.put(("notes", "of" + state["user"]), "latest", {"n": 1})

        graph = row(State, fetch, save, log, remember).compile(store=InMemoryStore())
    """
    edits = {"limit=5": "limit=6", "[1]": "[2]", '"one"': '"two"', ', "of" + state["user"]': ","}

    result = diff(source, edits, examples=2)

    assert {finding.law for finding in result.findings} == {"same-effects"}
    told = " ".join(finding.message for finding in result.findings)
    assert len(result.findings) == 4
    for part in ("GET request", "VALUES (2)", "'two'", "write to the store"):
        assert part in told


def test_a_changed_line_that_never_ran_is_named_and_unchanged_dead_code_is_not(diff):
    source = COUNT.replace(
        "def work(state):",
        """def rare():
        return {"out": "rare"}

    def work(state):
        if len(str(state["n"])) < 0:
            return rare()
        if state["n"] != state["n"]:
            return {"out": "dead"}""",
    )

    changed = diff(source, {'"rare"}': '"rarer"}'}, examples=3)

    assert changed.verdict == "inconclusive"
    assert [place.code for place in changed.changed_not_run] == ['return {"out": "rarer"}']
    assert "has changed, and never ran" in changed.obstacles[0]


def test_an_accepted_change_passes_until_another_joins_it(versions, tmp_path):
    options = {"seed": 0, "examples": 3, "baseline": tmp_path / "baseline.json"}
    meant = versions(COUNT, {'str(state["n"])': 'hex(state["n"])'})
    diff_graphs(*meant, update_baseline=True, **options)

    assert [finding.known for finding in assert_equivalent(*meant, **options).findings] == [True]
    with pytest.raises(AssertionError, match="is now '0o0'"):
        assert_equivalent(*versions(COUNT, {'str(state["n"])': 'oct(state["n"])'}), **options)


def test_real_inputs_alone_are_compared_and_not_shown(diff):
    inputs = [{"text": "My card is 4111222233334444"}]

    result = diff(TRIAGE, {'else "ham"': 'else "fine"'}, inputs=inputs, examples=0)

    assert [finding.origin for finding in result.findings] == ["input 1"]
    assert "41112222" not in str(result.findings)


def test_bad_calls_are_refused(versions):
    old, new = versions(COUNT, {"n: int": "number: int", '["n"]': '["number"]'})

    with pytest.raises(UsageError, match=r"only the old one takes 'n'.*new one needs 'number'"):
        diff_graphs(old, new)
    with pytest.raises(UsageError, match="A diff takes an old and a new graph"):
        diff_graphs(old, "new.py:graph")
    with pytest.raises(TypeError, match="no option 'sed'"):
        diff_graphs(old, new, sed=1)


def test_the_comparison_is_not_watched_as_a_trial_run_is(diff):
    source = """
        class State(TypedDict):
            n: int
            text: str

        def draft(state):
            reply = model.invoke("Write.").content
            if state["n"] > 70 and reply != '"done"':
                return {"text": "not yet"}
            if state["n"] > 70:
                return {"text": "done"}

        graph = row(State, draft).compile()
    """
    assert diff(source, {}, examples=20).verdict == "passed"


def test_of_a_long_statement_only_the_changed_stretch_is_shown(diff):
    source = COUNT.replace('str(state["n"])', repr("rule. " * 200 + "Be brief."))
    [finding] = diff(source, {"brief": "kind"}, examples=1).failures()
    [was], [now] = rows(finding, "line was"), rows(finding, "line is")
    assert "Be brief" in was and "Be kind" in now and len(now) < 200


PROGRESS = """
    from langchain_core.callbacks import dispatch_custom_event
    from langgraph.types import StreamWriter

    class State(TypedDict):
        n: int

    def work(state, writer: StreamWriter):
        writer({"done": state["n"]})
        dispatch_custom_event("step", {"left": 2})

    graph = row(State, work).compile()
"""


@pytest.mark.parametrize(
    ("edits", "line"),
    [({'state["n"]}': 'state["n"] + 1}'}, "writer("), ({'"left": 2': '"left": 3'}, "dispatch")],
)
def test_a_change_that_shows_only_in_a_streamed_event(diff, edits, line):
    [finding] = diff(PROGRESS, edits).findings

    assert (finding.law, finding.severity) == ("same-outcome", "fault")
    assert finding.message.startswith("The streamed event") and blamed(finding).startswith(line)


def test_a_new_streamed_event_is_a_note(diff):
    result = diff(PROGRESS, {"    writer({": '    writer("started")\n    writer({'})

    assert result.passed()
    assert [each.message for each in result.findings] == ["The streamed event is new: 'started'."]


def test_events_are_the_same_from_within_a_subgraph(diff):
    nested = (
        'StateGraph(State).add_node("inner", row(State, work).compile()).add_edge(START, "inner")'
    )

    assert not diff(PROGRESS, {"row(State, work)": nested}).findings


def test_fewer_retries_of_a_model_are_a_difference(diff):
    source = """
        class State(TypedDict):
            text: str

        def ask(state):
            for _ in range(4):
                try:
                    return {"text": model.invoke("Greet me.").content}
                except Exception:
                    continue
            return {"text": "Sorry."}

        graph = row(State, ask).compile()
    """

    [finding] = diff(source, {"range(4)": "range(3)"}).findings

    assert finding.message == "The number of tries of a model that is down was 4, and is now 3."


def test_a_tools_new_description_is_a_reworded_prompt(diff):
    source = """
        from langchain_core.tools import tool
        from properties import StandInModel

        model = StandInModel()

        class State(TypedDict):
            text: str

        @tool
        def look_up(word: str) -> str:
            '''Look up a word.'''
            return word

        def ask(state):
            return {"text": model.bind_tools([look_up]).invoke("Greet me.").content}

        graph = row(State, ask).compile()
    """

    [finding] = diff(source, {"a word.": "a rare word."}).findings

    assert (finding.law, finding.severity) == ("same-prompts", "note")
    assert "Look up a rare word." in finding.message


SIGNED = """
    import hashlib

    SALT = "a"

    class State(TypedDict):
        n: int
        source: str
        key: str

    def sign(state):
        return {"source": hashlib.sha256(__file__.encode()).hexdigest()}

    def make_key(state):
        return {"key": hashlib.sha256(f"{SALT}{state['n']}".encode()).hexdigest()}

    graph = row(State, sign, make_key).compile()
"""


def test_a_digest_of_where_a_version_lives_is_only_a_note(diff):
    result = diff(SIGNED, {})

    assert result.passed() and [finding.severity for finding in result.findings] == ["note"]


def test_a_digest_that_a_change_has_altered_is_a_fault(diff):
    [finding] = diff(SIGNED, {'SALT = "a"': 'SALT = "b"'}).failures()

    assert finding.message.startswith("The result's 'key'") and blamed(finding) == 'SALT = "b"'


def test_a_digest_that_only_the_wiring_has_altered_is_a_fault(diff):
    source = """
        import hashlib

        class State(TypedDict):
            n: int
            key: str

        def signer(secret):
            def sign(state):
                return {"key": hashlib.sha256(f"{secret}{state['n']}".encode()).hexdigest()}

            return sign

        graph = row(State, signer("a")).compile()
    """
    [finding] = diff(source, {'signer("a")': 'signer("b")'}).failures()

    assert finding.message.startswith("The result's 'key'") and 'signer("b")' in blamed(finding)


def test_calls_that_now_go_out_together_are_no_retries(diff):
    source = """
        import asyncio

        class State(TypedDict):
            texts: list[str]

        async def ask(state):
            replies = [await model.ainvoke(question) for question in ("Who?", "Why?", "When?")]
            return {"texts": [reply.content for reply in replies]}

        graph = row(State, ask).compile()
    """
    together = 'await asyncio.gather(*map(model.ainvoke, ("Who?", "Why?", "When?")))'
    in_turn = '[await model.ainvoke(question) for question in ("Who?", "Why?", "When?")]'

    assert not any("tries" in each.message for each in diff(source, {in_turn: together}).findings)


PRICED_BEFORE_THE_CHECKS = """
    STOCK, COUPONS = {"kettle": 3, "lamp": 0}, {"SPRING-77": 10}

    class Order(TypedDict):
        sku: str
        count: int
        coupon: str

    class State(Order):
        price: int
        result: str

    def price(state):
        total = 100 * state["count"]
        if state["count"] >= 47:
            total -= 5
        return {"price": total}

    def check(state):
        if not STOCK.get(state["sku"]) or state["coupon"] not in COUPONS:
            return {"price": 0, "result": "refused"}
        return {"result": "charged"}

    graph = row(State, price, check)
"""


@pytest.mark.parametrize("edit", [{">= 47": "> 47"}, {"-= 5": "-= 6"}])
def test_a_change_is_found_though_a_later_check_hides_it_on_most_paths(diff, edit):
    result = diff(PRICED_BEFORE_THE_CHECKS, edit, examples=40)
    [finding] = result.failures()
    assert finding.law == "same-outcome" and finding.input["coupon"] == "SPRING-77"
