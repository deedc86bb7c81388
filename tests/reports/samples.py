"""Reports for the formats' tests."""

from properties.grading.results import Failure, Report, Result, StepResult

SHA = "ab" * 32
HOSTILE = (
    '=1+1 </dd></script><script>window.ran=1</script><img src=x> [red]"&\x1b[2J\x00\u202e 한글'
)

WRONG_ORDER = Failure(
    property="state.sources-keep-order",
    message="merge_sources lost the order.",
    input={"writes": [["규정", "공지"]]},
    expected=["규정", "공지"],
    actual=["공지", "규정"],
    hint="A set forgets the order.",
    location="state.py:41",
    output="merging\n2 sources\n",
    reproduce="from state import merge_sources\nif True:\n    merge_sources([], ['규정'])",
)
ABSENT = Failure(property="state.report", message="state_report.json is absent.")
CRASH = Failure(property="state.trace", message="The checker raised KeyError.")


def step(number, status="passed", *failures):
    return StepResult(
        step=number, title=f"title {number}", status=status, examples=30, failures=failures
    )


def result(name, *steps, lab="state", **more):
    return Result(submission=name, sha256=SHA, lab=lab, steps=steps, **{"home": name, **more})


def report(*results, **more):
    return Report(graphlaws="0.1.0", langgraph="1.3.6", seed=7, results=results, **more)


def right(name="class/right", lab="state"):
    return result(name, step(1), step(2), step(3), lab=lab)


def wrong(name="class/김하나"):
    steps = step(1), step(2, "failed", WRONG_ORDER), step(3, "missing", ABSENT)
    return result(name, *steps, advice=("keep_max changes its argument.",))


def unimportable(name="class/typo"):
    reason = "state.py does not import: SyntaxError"
    failure = Failure(property="import", message=reason, location="state.py:3", hint="Run it.")
    return result(name, *(step(n, "failed", failure) for n in (1, 2, 3)), reason=reason)


def no_module(name="class/empty"):
    return result(name, lab=None, has_module=False, reason="No module found.")


def errored(name="class/unlucky"):
    return result(name, step(1), step(2, "failed", WRONG_ORDER), step(3, "error", CRASH))


def hostile():
    texts = ("property", "message", "expected", "actual", "hint", "location", "output", "reproduce")
    failure = Failure(input={HOSTILE: "\ud800"}, **dict.fromkeys(texts, HOSTILE))
    return result(HOSTILE, step(1, "failed", failure), advice=(HOSTILE,))


def whole_class(**more):
    return report(
        right(), wrong(), wrong("class/s2"), unimportable(), no_module(), errored(), **more
    )
