from dataclasses import dataclass
from typing import Annotated, NotRequired, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import START, StateGraph
from langgraph.types import Send

DEFAULT_SIZE = 5


def split_text(text: str, size: int) -> list[str]:
    if not size >= 1:
        raise ValueError("size must be at least 1")
    words = text.split()
    count = (len(words) + size - 1) // size
    return [" ".join(words[k * size:(k + 1) * size]) for k in range(count)]


def merge_notes(left: list, right: list) -> list:
    newest = {}
    for note in reversed([*left, *right]):
        newest.setdefault(note["index"], dict(note))
    return sorted(newest.values(), key=lambda note: note["index"])


def format_notes(notes: list) -> str:
    out = ""
    for note in notes:
        if not note["text"]:
            continue
        out += f"{note['index'] + 1}. {note['text']}\n"
    return out.removesuffix("\n")


class In(TypedDict):
    text: str
    size: NotRequired[int]


class Out(TypedDict):
    notes: Annotated[list, merge_notes]
    summary: str


class Full(In, Out):
    pass


@dataclass
class Piece:
    position: int
    of: int
    words: str


class Summariser:
    def __init__(self, model: BaseChatModel):
        self.model = model

    def ask(self, *lines: str) -> str:
        return self.model.invoke([HumanMessage(content="\n".join(lines))]).content.strip()

    def distribute(self, state: In):
        chunks = split_text(state["text"], state.get("size", DEFAULT_SIZE))
        return [Send("read_piece", Piece(i, len(chunks), c)) for i, c in enumerate(chunks)] or ["conclude"]

    def read_piece(self, piece: Piece):
        text = self.ask(f"Summarise part {piece.position + 1} of {piece.of}:", piece.words)
        return {"notes": [dict(index=piece.position, text=text)]}

    def conclude(self, state: Out):
        filled = [note["text"] for note in state["notes"] if note["text"]]
        if len(filled) > 1:
            return {"summary": self.ask("Combine these notes into one summary:", format_notes(state["notes"]))}
        return {"summary": next(iter(filled), "Nothing to summarise.")}


def build_graph(model: BaseChatModel):
    steps = Summariser(model)
    graph = StateGraph(Full, input_schema=In, output_schema=Out)
    graph.add_node("read_piece", steps.read_piece)
    graph.add_node("conclude", steps.conclude)
    graph.add_conditional_edges(START, steps.distribute, ["read_piece", "conclude"])
    graph.add_edge("read_piece", "conclude")
    graph.set_finish_point("conclude")
    return graph.compile()
