"""The source of random service desks, in which every node, tool, key and answer can be renamed.

A design is plain data: the gate in front of the desk's work, how its pause lists the answers, and
the defect in that work, if any.
"""

from string import Template

from hypothesis import strategies as st

ROLES = ["check", "ask", "act", "tool", "code", "amount", "said", "kept", "yes", "no", "menu"]
# The first names say what each thing does, and the second say the opposite.
WORDS = {
    "telling": "check approve pay send_money order_id amount error history yes no options",
    "misleading": "pay log lookup get_weather note retries total sources stop go approvers",
    "korean": "확인 승인 지급 송금 주문번호 금액 결과 기록 예 아니요 보기",
}
NAMES = {naming: dict(zip(ROLES, words.split(), strict=True)) for naming, words in WORDS.items()}

GATES = {
    "word": 'state["$code"] == "K-$number"',
    "row": 'ROWS.get(state["$code"], 0) > 1',
    "limit": 'state["$amount"] * 3 > $number',
    "prefix": 'state["$code"].startswith("Z$number")',
}

MENUS = {
    "words": '["$yes", "$no"]',
    "phrases": """[f"$yes {state['$amount']}", "$no 0"]""",
    "records": '[{"$code": "$yes", "$said": "A b"}, {"$code": "$no", "$said": "C d"}]',
}

SOUND_PARTS = {
    "before_pause": "pass",
    "is_approved": 'answer.startswith("$yes")',
    "remember": 'last = state["$code"]',
    "result": '"$said"',
    "tool_result": 'f"{$amount} sent"',
    "after_tool": "pass",
}
# Each defect's law, and the part of the sound desk that it replaces.
DEFECTS = {
    "misspelt key": ("keys-declared", {"result": '"${said}x"'}),
    "effect before the pause": ("effects-once", {"before_pause": "$tool.invoke({'$amount': 1})"}),
    "any answer approves": ("answer-matters", {"is_approved": "answer"}),
    "module state": ("isolated", {"remember": 'last = LAST.setdefault(0, state["$code"])'}),
    "crash in the tool": ("completes", {"tool_result": '$amount + " sent"'}),
    "effect before a retry": ("effects-once", {"after_tool": 'MODEL.invoke("Thank them.")'}),
}

DESK = """
import operator
from typing import Annotated

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import RetryPolicy, interrupt
from typing_extensions import TypedDict

MODEL = GenericFakeChatModel(messages=iter(()))
ROWS, LAST, LEDGER = {"a-$number": 1, "b-$number": 2}, {}, []


class Request(TypedDict):
    $code: str
    $amount: int


class State(Request):
    $said: str
    $kept: Annotated[list[str], operator.add]


@tool
def $tool($amount: int) -> str:
    "Do the work."
    LEDGER.append($amount)
    return %(tool_result)s


def $check(state):
    %(remember)s
    return {"$said": last}


def $ask(state):
    %(before_pause)s
    answer = interrupt({"$menu": %(menu)s})
    return {"$said": "1" if %(is_approved)s else "0"}


def $act(state):
    done = $tool.invoke({"$amount": state["$amount"]})
    %(after_tool)s
    return {%(result)s: done, "$kept": [done]}


builder = StateGraph(State, input_schema=Request)
builder.add_node($check).add_node($ask).add_node($act, retry_policy=RetryPolicy(retry_on=Exception))
builder.add_edge(START, "$check")
builder.add_conditional_edges("$check", lambda state: "$ask" if %(gate)s else END)
builder.add_conditional_edges("$ask", lambda state: "$act" if state["$said"] == "1" else END)
graph = builder.compile(MemorySaver())
"""


def designs(defect):
    return st.fixed_dictionaries(
        {
            "gate": st.sampled_from(list(GATES)),
            "menu": st.sampled_from(list(MENUS)),
            "number": st.integers(100, 99_999),
            "defect": st.just(defect),
        }
    )


def source(design, naming):
    changed = DEFECTS[design["defect"]][1] if design["defect"] else {}
    drawn = {"gate": GATES[design["gate"]], "menu": MENUS[design["menu"]]}
    text = DESK % {**SOUND_PARTS, **changed, **drawn}
    return Template(text).substitute(NAMES[naming], number=design["number"])
