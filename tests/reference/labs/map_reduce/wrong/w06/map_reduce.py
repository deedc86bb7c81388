"""The map step is a subgraph; the parent only adds the summary."""

from itertools import chain, islice
from typing import Annotated, NotRequired, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

__all__ = ["build_graph", "format_notes", "merge_notes", "split_text"]


def split_text(text, size):
    if size < 1:
        raise ValueError("size must be at least 1")
    words = text.split()
    stream = iter(words)
    return list(iter(lambda: " ".join(islice(stream, min(size, len(words)))), ""))


def merge_notes(left, right):
    table = {}
    for note in chain(left or [], right or []):
        table[note["index"]] = note
    return [note for _, note in sorted(table.items())]


def format_notes(notes):
    numbered = enumerate((n["text"] for n in notes), 1)
    return "\n".join(f"{number}. {text}" for number, text in numbered if text)


class Document(TypedDict):
    text: str
    size: NotRequired[int]


class Notes(TypedDict):
    notes: Annotated[list, merge_notes]


class Report(Notes):
    summary: str


class Pipeline(Document, Report):
    pass


def _complete(model, content):
    return model.invoke([{"role": "user", "content": content}]).text.strip()


def _mapper(model):
    def spread(doc: Document):
        chunks = split_text(doc["text"], doc.get("size", 5))
        return [Send("digest", {"all": chunks, "at": at}) for at in range(len(chunks))]

    def digest(job):
        at, chunks = job["at"], job["all"]
        text = _complete(model, f"Summarise part {at + 1} of {len(chunks)}:\n{chunks[at]}")
        return {"notes": [{"index": at, "text": text}]}

    inner = StateGraph(Pipeline, input_schema=Document, output_schema=Notes)
    inner.add_node(digest)
    inner.add_conditional_edges(START, spread, ["digest"])
    inner.add_edge("digest", END)
    return inner.compile()


def build_graph(model):
    def wrap_up(state: Notes):
        kept = [n for n in state["notes"] if n["text"]]
        if len(kept) >= 2:
            return {"summary": _complete(model, "Combine these notes into one summary:\n" + format_notes(kept))}
        return {"summary": kept[0]["text"] if kept else "Nothing to summarise."}

    outer = StateGraph(Pipeline, input_schema=Document, output_schema=Report)
    outer.add_node("map_all", _mapper(model))
    outer.add_node(wrap_up)
    outer.add_edge(START, "map_all")
    outer.add_edge("map_all", "wrap_up")
    outer.add_edge("wrap_up", END)
    return outer.compile()
