from typing import Annotated, NotRequired, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


def split_text(text, size):
    if size <= 0:
        raise ValueError("size must be at least 1")
    chunks = []
    current = []
    for word in text.split():
        current.append(word)
        if len(current) == size:
            chunks.append(" ".join(current))
            current = []
    if current:
        chunks.append(" ".join(current))
    return chunks


def merge_notes(left, right):
    result = []
    for note in left + right:
        result = [n for n in result if n["index"] != note["index"]]
        result.append(note)
    result.sort(key=lambda n: n["index"])
    return result


def format_notes(notes):
    lines = []
    for note in notes:
        if note["text"] != "":
            lines.append(str(note["index"] + 1) + ". " + note["text"])
    return "\n".join(lines)


class InState(TypedDict):
    text: str
    size: NotRequired[int]


class OutState(TypedDict):
    notes: Annotated[list, merge_notes]
    summary: str


class Overall(InState, OutState):
    chunks: list


def build_graph(model):
    def split(state):
        return {"chunks": split_text(state["text"], state.get("size", 5))}

    def send_all(state):
        if len(state["chunks"]) == 0:
            return "reduce"
        sends = []
        for i in range(len(state["chunks"])):
            sends.append(Send("map", {"i": i, "n": len(state["chunks"]), "chunk": state["chunks"][i]}))
        return sends

    def map_one(state):
        reply = model.invoke(f"Summarise part {state['i'] + 1} of {state['n']}:\n{state['chunk']}")
        return {"notes": [{"index": state["i"], "text": reply.text.strip()}]}

    def reduce(state):
        good = [n for n in state["notes"] if n["text"] != ""]
        if len(good) == 0:
            summary = "Nothing to summarise."
        elif len(good) == 1:
            summary = good[0]["text"]
        else:
            reply = model.invoke("Combine these notes into one summary:\n" + format_notes(good))
            summary = reply.text.strip()
        return {"summary": summary}

    g = StateGraph(Overall, input_schema=InState, output_schema=OutState)
    g.add_node("split", split)
    g.add_node("map", map_one)
    g.add_node("reduce", reduce)
    g.add_edge(START, "split")
    g.add_conditional_edges("split", send_all, ["map", "reduce"])
    g.add_edge("map", "reduce")
    g.add_edge("reduce", END)
    return g.compile()
