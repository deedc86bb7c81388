"""Speed and memory, as ratios in one run: python -m tests.benchmarks.speed [PART...]

The parts are one, watch, peers, class, scale, audit, upgrade and diff. With none named, all run.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.timing import FLOOR, JOBS, Command, medians, row, script
from tests.corpus import entries
from tests.support import ROOT

LABS = ("state", "stream", "approve")
# Mistakes that the plainest input does not show, so that the grader has to search and shrink.
WRONG = {"state": "order_last_seen", "stream": "lines_sorted", "approve": "lowered_rejection_paid"}
UPGRADES = [
    ("loan", "step_after_the_pause", 0),
    ("loan", "waiting_node_renamed", 1),
    ("release", "questions_swapped", 1),
    ("shop_agent", "middleware_renamed", 1),
]
# A target, an edit of its file, and whether that changes its behaviour.
DIFFS = [
    ("benchmarks/graphs.py:five_nodes", "> 9", ">= 10", False),
    ("benchmarks/graphs.py:five_nodes", "> 9", ">= 9", True),
    ("benchmarks/agent.py:build", "draft = model", "draft: object = model", False),
    ("benchmarks/agent.py:build", "> 2", "> 3", True),
    ("graphs/agents/tool_loop.py:sound", '"added"', '"in the cart"', True),
]
CHECK50 = """
import check50
fixed = check50.internal.import_file("fixed_checks", check50.internal.check_dir / "fixed_checks.py")
for name in [name for name in vars(fixed) if name.startswith("test_")]:
    exec(f"@check50.check()\\ndef {name}():\\n    '{name}'\\n    fixed.{name}()")
"""


def grade(folder, exit_code=0):
    return Command([script("graphlaws"), "grade", folder, "--jobs", JOBS], exit_code)


def make_class(folder, size, *, mixed):
    """Submissions of the three labs in turn, no two alike. In a mixed class, half are wrong."""
    corpus, chance = entries(), random.Random(1)
    for number in range(size):
        own = folder / f"s{number:04}"
        kind = "wrong" if mixed and number % 2 else "right"
        chosen = [each for each in corpus if each.name.startswith(f"{kind}-{LABS[number % 3]}")]
        chance.choice(chosen).write(own)
        with (own / f"{LABS[number % 3]}.py").open("a", encoding="utf-8") as module:
            module.write(f"\nLEARNER = {number}\n")
    return folder


def one(scratch):
    commands = {"floor": Command(FLOOR)}
    for lab in LABS:
        (wrong,) = (each for each in entries() if each.name == f"wrong-{lab}-{WRONG[lab]}")
        commands[lab] = grade(ROOT / "labs" / lab)
        commands[f"wrong {lab}"] = grade(wrong.write(scratch / lab), exit_code=1)
    taken = medians(commands)
    print(f"floor: {taken['floor']:.2f} s")
    for lab in LABS:
        report = json.loads(
            subprocess.check_output([*map(str, commands[lab].arguments), "--format=json"])
        )
        inputs, runs, histories = (
            sum(step[count] for step in report["results"][0]["steps"])
            for count in ("examples", "graph_runs", "histories")
        )
        effort = f"{inputs} inputs, {runs} on a graph, {histories} histories"
        row(f"one right {lab} submission, {effort}", taken[lab] / taken["floor"], "floor", 1.5)
        row(f"one wrong {lab} submission", taken[f"wrong {lab}"] / taken[lab], "right", 1.5)


def watch(scratch):
    """From a save to the new score, for a learner whose module is right and one whose is not."""
    for lab in LABS:
        (wrong,) = (each for each in entries() if each.name == f"wrong-{lab}-{WRONG[lab]}")
        right = shutil.copytree(ROOT / "labs" / lab, scratch / f"right-{lab}")
        for kind, folder in (("right", right), ("wrong", wrong.write(scratch / lab))):
            ratio = statistics.median(saves_over_the_floor(folder / f"{lab}.py"))
            row(f"--watch, a {kind} {lab} submission", ratio, "floor", 0.5)


def saves_over_the_floor(module, rounds=3):
    arguments = [script("graphlaws"), "grade", module.parent, "--watch", "--jobs", str(JOBS)]
    quiet = {"stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, **quiet) as watcher:
        scores = (line for line in watcher.stdout if line.startswith("Score"))
        next(scores)
        for number in range(rounds):
            floor, started = Command(FLOOR).seconds(), time.perf_counter()
            with module.open("a", encoding="utf-8") as file:
                file.write(f"\nSAVE = {number}\n")
            next(scores)
            yield (time.perf_counter() - started) / floor
        watcher.terminate()


def peers(scratch):
    work = shutil.copytree(ROOT / "labs" / "state", scratch / "work")
    checks = scratch / "checks"
    checks.mkdir()
    fixed = shutil.copy(Path(__file__).with_name("fixed_checks.py"), scratch)
    shutil.copy(fixed, checks)
    (checks / ".cs50.yml").write_text("check50: true\n")
    (checks / "__init__.py").write_text(CHECK50)
    pytest = [script("pytest"), "--disable-plugin-autoload", "-p", "no:cacheprovider", fixed]
    commands = {
        "floor": Command(FLOOR),
        "check50, 8 fixed checks": Command(
            [script("check50"), "--dev", "-o", "ansi", "--", checks],
            folder=work,
            environment={"CHECK50_WORKERS": str(JOBS)},
        ),
        "pytest, 8 fixed checks": Command([*pytest, "-p", "xdist", "-n", JOBS], folder=work),
        "pytest, 8 fixed checks, one process": Command(pytest, folder=work),
    }
    taken = medians(commands, rounds=3)
    for name in list(commands)[1:]:
        row(name, taken[name] / taken["floor"], "floor")


def class_(scratch):
    for name, exit_code in (("right", 0), ("mixed", 1)):
        command = grade(make_class(scratch / name, 100, mixed=name == "mixed"), exit_code)
        floors = [Command(FLOOR).seconds() for _ in range(3)]
        each = command.seconds() / 100
        floors += [Command(FLOOR).seconds() for _ in range(2)]
        row(f"each of a class of 100, {name}", each / sorted(floors)[2], "floor", 0.6)


def scale(scratch):
    small, large = (
        grade(make_class(scratch / str(size), size, mixed=True), 1).seconds_and_peak()
        for size in (100, 1000)
    )
    row("a class of 1,000, time", large[0] / small[0], "a class of 100", 11)
    row(
        f"a class of 1,000, peak memory ({large[1] >> 20} MB)",
        large[1] / small[1],
        "a class of 100",
        1.5,
    )


def audit(_):
    def audited(target):
        return Command(
            [script("graphlaws"), "audit", target, "--examples", 50, "--seed", 1], folder=ROOT
        )

    agent = "tests/graphs/agents/tool_loop.py"
    taken = medians(
        {
            "floor": Command(FLOOR),
            "five": audited("tests/benchmarks/graphs.py:five_nodes"),
            "fifty": audited("tests/benchmarks/graphs.py:fifty_nodes"),
            "import": Command(
                [sys.executable, "-c", "import tests.graphs.agents.tool_loop"],
                folder=ROOT,
                environment={"OPENAI_API_KEY": "unused"},
            ),
            "agent": audited(f"{agent}:sound"),
        }
    )
    row("audit of five nodes, 50 inputs", taken["five"] / taken["floor"], "floor", 4)
    row("audit of a chain of 50 nodes", taken["fifty"] / taken["five"], "five nodes", 12)
    row(
        "audit of a two-node tool agent, 50 examples",
        taken["agent"] / taken["import"],
        "its import",
        4,
    )


def upgrade(_):
    """Each is against an audit of the new graph, with the same seed and the default effort."""
    for module, later, exit_code in UPGRADES:
        old, new = (f"tests/graphs/upgrades/{module}.py:{name}" for name in ("old", later))
        audited = [script("graphlaws"), "audit", new, "--seed", 1, "--fail-on", "fault"]
        commands = {
            "audit": Command(audited, folder=ROOT),
            "upgrade": Command(
                [script("graphlaws"), "upgrade", old, new, "--seed", 1], exit_code, ROOT
            ),
        }
        taken = medians(commands, rounds=3)
        work = f"{'unsafe' if exit_code else 'safe'} upgrade to {new.rpartition('/')[2]}"
        row(work, taken["upgrade"] / taken["audit"], "its audit", 2)


def diff(scratch):
    """In CPU time, since the two versions run side by side where there is a core for each."""
    for target, before, after, differs in DIFFS:
        file, _, graph = target.partition(":")
        edited = (ROOT / "tests" / file).read_text("utf-8").replace(before, after)
        (scratch / "edited.py").write_text(edited, "utf-8")
        old, new = f"tests/{target}", f"{scratch / 'edited.py'}:{graph}"
        audited = [script("graphlaws"), "audit", new, "--seed", 1, "--fail-on", "fault"]
        compared = [script("graphlaws"), "diff", old, new, "--seed", 1]
        commands = {
            "audit": Command(audited, folder=ROOT),
            "diff": Command(compared, int(differs), ROOT),
        }
        taken = medians(commands, rounds=3, measure=Command.cpu_seconds)
        work = f"{'change' if differs else 'refactoring'} of {target}"
        row(work, taken["diff"] / taken["audit"], "its audit", 2)


PARTS = {
    "one": one,
    "watch": watch,
    "peers": peers,
    "class": class_,
    "scale": scale,
    "audit": audit,
    "upgrade": upgrade,
    "diff": diff,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
