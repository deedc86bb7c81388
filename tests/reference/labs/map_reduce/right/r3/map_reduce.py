from typing import Annotated, NotRequired, TypedDict

from langchain_core.prompts import ChatPromptTemplate
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

MAP_PROMPT = ChatPromptTemplate.from_template("Summarise part {number} of {count}:\n{piece}")
REDUCE_PROMPT = ChatPromptTemplate.from_template("Combine these notes into one summary:\n{listing}")


def split_text(text, size):
    if size < 1:
        raise ValueError("size must be at least 1")
    groups = {}
    for position, word in enumerate(text.split()):
        groups.setdefault(position // size, []).append(word)
    return [" ".join(group) for group in groups.values()]


def merge_notes(left, right):
    texts = {n["index"]: n["text"] for n in left} | {n["index"]: n["text"] for n in right}
    return [{"index": i, "text": t} for i, t in sorted(texts.items())]


def useful(notes):
    return [n for n in notes if len(n["text"]) > 0]


def format_notes(notes):
    return "\n".join("{}. {}".format(n["index"] + 1, n["text"]) for n in useful(notes))


class Source(TypedDict):
    text: str
    size: NotRequired[int]


class Digest(TypedDict):
    notes: Annotated[list, merge_notes]
    summary: str


class Whole(Source, Digest):
    pass


def scatter(state):
    pieces = split_text(state["text"], state["size"] if "size" in state else 5)
    if not pieces:
        return "empty"
    return [Send("note", {"number": k, "count": len(pieces), "piece": p}) for k, p in enumerate(pieces, start=1)]


def how_many(state):
    return {0: "empty", 1: "single"}.get(len(useful(state["notes"])), "many")


def build_graph(model):
    answer = model | (lambda reply: reply.text.strip())
    mapper, reducer = MAP_PROMPT | answer, REDUCE_PROMPT | answer

    flow = StateGraph(Whole, input_schema=Source, output_schema=Digest)
    flow.add_node("note", lambda job: {"notes": [{"index": job["number"] - 1, "text": mapper.invoke(job)}]})
    flow.add_node("gather", lambda s: {})
    flow.add_node("empty", lambda s: {"summary": "Nothing to summarise."})
    flow.add_node("single", lambda s: {"summary": useful(s["notes"])[0]["text"]})
    flow.add_node("many", lambda s: {"summary": reducer.invoke({"listing": format_notes(s["notes"])})})
    flow.add_conditional_edges(START, scatter, ["note", "empty"])
    flow.add_edge("note", "gather")
    flow.add_conditional_edges("gather", how_many, ["empty", "single", "many"])
    for name in ("empty", "single", "many"):
        flow.add_edge(name, END)
    return flow.compile()
