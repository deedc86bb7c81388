"""Summarise a text chunk by chunk, then as a whole."""

from typing import Annotated, NotRequired, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Send

__all__ = ["split_text", "merge_notes", "format_notes", "build_graph"]


class Note(TypedDict):
    index: int
    text: str


def split_text(text: str, size: int) -> list[str]:
    """Cut a text into chunks of `size` words."""
    if size < 1:
        raise ValueError("size must be at least 1")
    words = text.split()
    return [" ".join(words[start:start + size]) for start in range(0, len(words), size)]


def merge_notes(left: list[Note], right: list[Note]) -> list[Note]:
    """Merge notes by index; later ones win."""
    by_index = {note["index"]: note for note in left + right}
    return [by_index[index] for index in sorted(by_index)]


def format_notes(notes: list[Note]) -> str:
    """Number the notes that are not empty."""
    return "\n".join(f"{note['index'] + 1}. {note['text']}" for note in notes if note["text"])


class Input(TypedDict):
    text: str
    size: NotRequired[int]


class Output(TypedDict):
    notes: Annotated[list[Note], merge_notes]
    summary: str


class State(Input, Output):
    pass


class Job(TypedDict):
    index: int
    total: int
    chunk: str


def build_graph(model: BaseChatModel) -> CompiledStateGraph:
    """Build the map-reduce graph."""

    def ask(prompt: str) -> str:
        return model.invoke([HumanMessage(prompt)]).text.strip()

    def fan_out(state: Input) -> list[Send] | str:
        chunks = split_text(state["text"], state.get("size", 5))
        jobs = [Send("summarise", Job(index=chunks.index(c), total=len(chunks), chunk=c)) for c in chunks]
        return jobs or "combine"

    def summarise(job: Job) -> dict[str, list[Note]]:
        answer = ask(f"Summarise part {job['index'] + 1} of {job['total']}:\n{job['chunk']}")
        return {"notes": [Note(index=job["index"], text=answer)]}

    def combine(state: State) -> dict[str, str]:
        texts = [note["text"] for note in state["notes"] if note["text"]]
        if not texts:
            return {"summary": "Nothing to summarise."}
        if len(texts) == 1:
            return {"summary": texts[0]}
        return {"summary": ask("Combine these notes into one summary:\n" + format_notes(state["notes"]))}

    builder = StateGraph(State, input_schema=Input, output_schema=Output)
    builder.add_node("summarise", summarise)
    builder.add_node("combine", combine)
    builder.add_conditional_edges(START, fan_out, ["summarise", "combine"])
    builder.add_edge("summarise", "combine")
    builder.add_edge("combine", END)
    return builder.compile()
