"""Regenerate the labs' JSON reports by running their graphs: python -m labs.reports."""

import json
import operator
from pathlib import Path
from typing import Any, get_type_hints
from uuid import uuid4

from labs.approve import approve
from labs.state import state
from labs.stream import stream

LABS = Path(__file__).parent


def state_report() -> dict[str, Any]:
    question = "사과 재고가 몇 개인가요?"
    final = state.build_graph().invoke({"question": question})
    reducers = {
        key: "operator.add" if reducer is operator.add else reducer.__name__
        for key, hint in get_type_hints(state.State, include_extras=True).items()
        for reducer in getattr(hint, "__metadata__", ())
    }
    return {
        "reducers": reducers,
        "trace": final["trace"],
        "sources": final["sources"],
        "used_calls": final["used_calls"],
        "peak_ms": final["peak_ms"],
        "recent_len": len(final["recent"]),
        "public_keys": sorted(state.build_public().invoke({"question": question})),
    }


def stream_report() -> dict[str, Any]:
    text = (LABS / "stream" / "minutes.txt").read_text(encoding="utf-8")
    compared = stream.compare_invoke(text)
    rebuilt = stream.rebuild_report(text)
    return {
        "values_events": compared["values_events"],
        "updates_events": compared["updates_events"],
        "first_node": compared["first_node"],
        "supersteps": {str(step): names for step, names in stream.run_debug(text).items()},
        "mode_sequence": stream.mode_sequence(text),
        "custom_chunks": stream.run_custom(text),
        "rebuild_same": rebuilt["same"],
        "stream_order": rebuilt["stream_order"],
        "merged_order": rebuilt["merged_order"],
    }


def approve_report() -> dict[str, Any]:
    small, large, reason = 30000, 250000, "단순 변심"

    def handled(amount: int, **edits: Any) -> dict[str, Any]:
        result = approve.handle(amount, reason, uuid4().hex, **edits)
        return {key: result[key] for key in ("approval", "outcome", "paid")}

    asked = approve.ask_and_answer(large, reason, "approve", uuid4().hex)
    return {
        "auto_limit": approve.AUTO_LIMIT,
        "forgotten": approve.run_forgotten(large, reason),
        "small": handled(small),
        "large": handled(large),
        "trimmed": handled(large, amount_override=150000),
        "rejected": handled(large, decision="reject"),
        "confirm_entered": {"before": asked["before"], "after": asked["after"]},
    }


def write_reports(root: Path = LABS) -> None:
    reports = {"state": state_report(), "stream": stream_report(), "approve": approve_report()}
    for lab, report in reports.items():
        path = root / lab / f"{lab}_report.json"
        path.write_text(json.dumps(report, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
        print(f"wrote {path}")


if __name__ == "__main__":
    write_reports()
