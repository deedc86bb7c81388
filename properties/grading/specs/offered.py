"""The oracles that each built-in lab offers, with the arguments of their vectors.

One with no arguments has no vectors, since they would check nothing or fail a right solution: a
later node may read keys of the learner's own, which an earlier one wrote.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from properties import strategies
from properties.authoring import Lab
from properties.authoring.oracle import Input, Strategies
from properties.oracles import approve, resume, state, stream

Data = Mapping[str, Any]


def for_state(lab: Lab) -> None:
    def asked(data: Data) -> Strategies:
        return {"question": strategies.questions(data.get("catalog") or state.CATALOG)}

    lab.oracle(lambda data: {"state": st.builds(dict, **asked(data))}, call="node")(state.intake)
    lab.oracle()(state.lookup)
    lab.oracle()(state.finish)
    lab.oracle(asked, call="graph")(state.build_graph)
    names = strategies.node_names(exclude=("seen", "writes", "names", "state_after"))
    lab.oracle({"names": names})(state.overwrite_demo)
    writes, counts = strategies.reducer_writes(), st.integers(0, 10**6)
    sources = {"old": st.none() | strategies.reducer_writes(unique=True), "new": writes}
    lab.oracle(sources, edges=[{"old": None, "new": ["b", "a", "b"]}])(state.merge_sources)
    lab.oracle({"old": counts, "new": counts})(state.keep_max)
    lab.oracle({"old": writes, "new": writes})(state.keep_recent)
    lab.oracle(asked, call="graph")(state.build_public)


def for_stream(lab: Lab) -> None:
    texts = strategies.minutes()
    lab.oracle({"state": texts.map(stream.start)}, call="node")(stream.split)
    for node in (stream.keypoints, stream.actions, stream.compose):
        lab.oracle()(node)
    of_a_text: Sequence[Callable[..., Any]] = (
        *(stream.start, stream.run_values, stream.run_updates, stream.rebuild),
        *(stream.rebuild_report, stream.run_debug, stream.run_multi, stream.mode_sequence),
        *(stream.run_custom, stream.compare_invoke),
    )
    for function in of_a_text:
        lab.oracle({"text": texts})(function)


def for_approve(lab: Lab) -> None:
    names = st.uuids().map(lambda each: f"case-{each.hex[:12]}")
    large = strategies.amounts(min_value=approve.AUTO_LIMIT + 1)
    override = st.none() | strategies.amounts(min_value=0)
    decision = st.sampled_from((None, "approve", "reject"))

    def case(**more: st.SearchStrategy[Any]) -> Callable[[Data], Strategies]:
        return lambda data: {
            "amount": strategies.amounts(),
            "reason": strategies.reasons(data.get("risky") or approve.RISKY),
            **more,
        }

    def scenarios(data: Data) -> Strategies:
        story = st.tuples(names, large, case()(data)["reason"], override, decision)
        stories = st.lists(story, min_size=1, max_size=3, unique_by=lambda each: each[0])
        return {"actions": stories.flatmap(_started_then_resumed)}

    lab.oracle(case())(approve.needs_approval)
    lab.oracle()(approve.triage)
    blanks = {key: st.just(value) for key, value in approve.blank_case(1, "").items()}
    lab.oracle(lambda data: {**blanks, **case()(data)}, call="graph")(approve.build_graph)
    lab.oracle(case(amount=large))(approve.run_forgotten)
    lab.oracle()(approve.thread)
    lab.oracle(case(name=names))(approve.start_case)
    lab.oracle(scenarios, call="scenario", positional=_calls)(approve.resume_case)
    lab.oracle()(approve.ask_and_answer)
    held = {"amount": approve.AUTO_LIMIT + 1, "reason": ""}
    lowered = [  # the mistakes that generated values find only by luck
        {**held, "name": "lowered-and-rejected", "amount_override": 1, "decision": "reject"},
        {**held, "name": "lowered-to-zero", "amount_override": 0, "decision": None},
    ]
    edited = case(name=names, amount_override=override, decision=decision)
    lab.oracle(edited, edges=lowered)(approve.handle)


def _started_then_resumed(stories: Sequence[tuple[Any, ...]]) -> st.SearchStrategy[Any]:
    """Every case is started, and they are resumed in any order."""
    starts, resumes = [], []
    for name, amount, reason, new, said in stories:
        start = {"amount": amount, "reason": reason, "name": name}
        starts.append({"function": "start_case", "args": start})
        edit = {"name": name, "amount": new, "decision": said}
        resumes.append({"function": "resume_case", "args": edit})
    return st.permutations(resumes).map(lambda order: starts + order)


def _calls(drawn: Input) -> list[Any]:
    return [_as_call(**action) for action in drawn["actions"]]


def _as_call(function: str, args: Data) -> list[Any]:
    """The lab names the keywords of an approver's edit, and a learner may take them only so."""
    edit = {key: args[key] for key in args if function == "resume_case" and key != "name"}
    return [function, [value for key, value in args.items() if key not in edit], edit]


def for_resume(lab: Lab) -> None:
    entry = st.fixed_dictionaries({"thread": st.sampled_from("abcd")})
    entries = {"actions": st.lists(entry, min_size=1, max_size=8)}
    lab.oracle(entries, call="threads", positional=_threads)(resume.notify)


def _threads(drawn: Input) -> list[Any]:
    return [each["thread"] for each in drawn["actions"]]
