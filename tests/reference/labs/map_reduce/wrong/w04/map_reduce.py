"""Map-reduce steered by Command."""

from itertools import groupby
from operator import itemgetter
from typing import Annotated, Literal, NotRequired, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

_index = itemgetter("index")
NOTHING = "Nothing to summarise."


def split_text(text: str, size: int) -> list[str]:
    if size < 1:
        raise ValueError("size must be at least 1")
    words, chunks = text.split(), []
    while words:
        chunks.append(" ".join(words[:size]))
        words = words[size:]
    return chunks


def merge_notes(left: list[dict], right: list[dict]) -> list[dict]:
    # sorted() is stable, so the last of each group is the newest
    return [list(group)[-1] for _, group in groupby(sorted([*left, *right], key=_index), key=_index)]


def format_notes(notes: list[dict]) -> str:
    return "\n".join("%d. %s" % (n["index"] + 1, n["text"]) for n in filter(itemgetter("text"), notes))


class Request(TypedDict):
    text: str
    size: NotRequired[int]


class Result(TypedDict):
    notes: Annotated[list[dict], merge_notes]
    summary: str


class Everything(Request, Result):
    pass


def plan(state: Request) -> Command[Literal["worker", "__end__"]]:
    parts = split_text(state["text"], state.get("size", 5))
    if not parts:
        return Command(update={"notes": [], "summary": NOTHING}, goto=END)
    prompts = [f"Summarise part {k} of {len(parts)}:\n{part}" for k, part in enumerate(parts)]
    return Command(goto=[Send("worker", {"slot": k, "prompt": p}) for k, p in enumerate(prompts)])


def build_graph(model):
    def worker(task: dict):
        return {"notes": [{"index": task["slot"], "text": model.invoke([("human", task["prompt"])]).text.strip()}]}

    def finish(state: Result):
        match [n["text"] for n in state["notes"] if n["text"]]:
            case []:
                return {"summary": NOTHING}
            case [only]:
                return {"summary": only}
        prompt = f"Combine these notes into one summary:\n{format_notes(state['notes'])}"
        return {"summary": model.invoke([("human", prompt)]).text.strip()}

    builder = StateGraph(Everything, input_schema=Request, output_schema=Result)
    builder.add_node(plan).add_node(worker).add_node(finish)
    builder.add_edge(START, "plan").add_edge("worker", "finish")
    return builder.compile()
