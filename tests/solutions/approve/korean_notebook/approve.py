# 환불 승인 실습. 단계별로 이어 붙였고, 맨 아래에서 보고서를 쓴다.
import json
import operator
import uuid
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

# ---- 1단계
AUTO_LIMIT = 100000
RISKY = ["사기", "분쟁", "중복 결제"]


def needs_approval(amount, reason):
    if amount > AUTO_LIMIT:
        return True
    return any(w in reason for w in RISKY)


class State(TypedDict, total=False):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    trace: Annotated[list, operator.add]


def intake(s):
    print("접수:", s["amount"], s["reason"])
    return {"outcome": "", "paid": -1, "trace": ["접수"]}


def triage(s):
    if "human" in s.get("trace", []):  # 사람이 손댄 건은 자동 처리로 돌려보내지 않는다
        return "hold"
    return "hold" if needs_approval(s["amount"], s["reason"]) else "auto"


def auto_settle(s):
    return {"outcome": "자동 지급", "paid": s["amount"], "trace": ["자동 지급"]}


def settle(s):
    if s.get("decision") == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": ["반려"]}
    return {"outcome": "settled", "paid": s["amount"], "trace": [f"지급 {s['amount']}원"]}


builder = StateGraph(State)
builder.add_node("intake", intake)
builder.add_node("auto_settle", auto_settle)
builder.add_node("settle", settle)
builder.add_edge(START, "intake")
builder.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": "settle"})
builder.add_edge("auto_settle", END)
builder.add_edge("settle", END)


def build_graph():
    return builder.compile()


print(build_graph().invoke({"amount": 5000, "reason": "단순 변심"}))


# ---- 2단계
def build_forgotten():
    return builder.compile(interrupt_before=["settle"])


def run_forgotten(amount, reason):
    app = build_forgotten()
    cfg = {"configurable": {"thread_id": "forgotten"}}
    r = {"raised": "", "trace": [], "outcome": "", "resumable": False}
    try:
        s = app.invoke({"amount": amount, "reason": reason}, cfg)
        r["trace"] = s["trace"]
        r["outcome"] = s["outcome"]
    except Exception as e:
        r["raised"] = type(e).__name__
    try:
        r["resumable"] = bool(app.get_state(cfg).next)
    except ValueError as e:
        print("이어갈 수 없음:", e)
    return r


# ---- 3단계
SAVER = MemorySaver()


def build_pausing():
    return builder.compile(checkpointer=SAVER, interrupt_before=["settle"])


APP = build_pausing()


def thread(name):
    return {"configurable": {"thread_id": "환불-" + name}}


def start_case(amount, reason, name):
    APP.invoke({"amount": amount, "reason": reason, "decision": ""}, thread(name))
    st = APP.get_state(thread(name))
    return {"next": list(st.next), "outcome": st.values["outcome"], "paid": st.values["paid"]}


# ---- 4, 5단계
def resume_case(name, amount=None, decision=None):
    cfg = thread(name)
    if amount is not None:
        APP.update_state(cfg, {"amount": amount, "trace": ["human"]}, as_node="intake")
    if decision is not None:
        APP.update_state(cfg, {"decision": decision, "trace": ["human"]}, as_node="intake")
    return APP.invoke(None, cfg)


# ---- 6단계
SIDE_EFFECTS = 0


def confirm(s):
    global SIDE_EFFECTS
    SIDE_EFFECTS += 1
    답 = interrupt(f"{s['amount']}원을 환불할까요?")
    승인 = str(답).strip().lower() in ("approve", "yes", "y", "승인", "네")
    return {"decision": "approve" if 승인 else "reject", "trace": ["확인"]}


def build_asking():
    g = StateGraph(State)
    g.add_node("intake", intake)
    g.add_node("auto_settle", auto_settle)
    g.add_node("confirm", confirm)
    g.add_node("settle", settle)
    g.add_edge(START, "intake")
    g.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": "confirm"})
    g.add_edge("confirm", "settle")
    g.add_edge("auto_settle", END)
    g.add_edge("settle", END)
    return g.compile(checkpointer=SAVER)


def ask_and_answer(amount, reason, answer, name):
    global SIDE_EFFECTS
    SIDE_EFFECTS = 0
    app = build_asking()
    cfg = thread(name)
    s = app.invoke({"amount": amount, "reason": reason, "decision": ""}, cfg)
    전 = SIDE_EFFECTS
    질문 = None
    for t in app.get_state(cfg).tasks:
        질문 = t.interrupts[0].value
    if 질문:
        s = app.invoke(Command(resume=answer), cfg)
    return {"질문": 질문, "전": 전, "후": SIDE_EFFECTS, "결과": s["outcome"], "지급": s["paid"]}


# ---- 7단계
def handle(amount, reason, name, amount_override=None, decision=None):
    r = start_case(amount, reason, name)
    if not r["next"]:
        approval = "not_required"
        changed = False
    else:
        r = resume_case(name, amount_override, decision)
        approval = "반려" if r["outcome"] == "rejected" else "승인"
        changed = "human" in r["trace"]
    return {
        "approval": approval,
        "outcome": r["outcome"],
        "paid": r["paid"],
        "requested": amount,
        "changed_by_human": changed,
    }


# ---- 8단계
def 세_칸(amount, **kw):
    r = handle(amount, "단순 변심", uuid.uuid4().hex, **kw)
    return {"approval": r["approval"], "outcome": r["outcome"], "paid": r["paid"]}


물음 = ask_and_answer(250000, "단순 변심", "승인", uuid.uuid4().hex)
보고서 = {
    "auto_limit": AUTO_LIMIT,
    "forgotten": run_forgotten(250000, "단순 변심"),
    "small": 세_칸(12000),
    "large": 세_칸(250000),
    "trimmed": 세_칸(250000, amount_override=50000),
    "rejected": 세_칸(250000, decision="reject"),
    "confirm_entered": {"before": 물음["전"], "after": 물음["후"]},
}
with open("/home/learner/work/aghitl/approve_report.json", "w", encoding="utf-8") as f:
    json.dump(보고서, f, ensure_ascii=False, indent=2)
print(보고서)
