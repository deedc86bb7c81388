"""One target's row of the scoreboard, measured from outside the audit's processes."""

import ast
import contextlib
import ctypes
import json
import os
import resource
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import coverage
import psutil

PR_SET_CHILD_SUBREAPER = 36
TIME_LIMIT = 900
PROVIDERS = ("ANTHROPIC", "GEMINI", "GOOGLE", "GROQ", "OPENAI", "TAVILY")
FIND_PACKAGE = "import importlib.util as u; print(u.find_spec('properties').origin)"
COVERAGE_SETTINGS = """\
[run]
data_file = {data_file}
include = {folder}/*
omit = */site-packages/*, {package}/*
patch = _exit, fork, subprocess
parallel = true
disable_warnings = no-data-collected
"""


@dataclass
class Target:
    """A graph to audit, from within its project's folder."""

    name: str
    label: str
    folder: Path
    graph: str
    options: list


@dataclass
class Finished:
    """A command that has ended, with the CPU time of every process that it started."""

    exit_code: int
    cpu_seconds: float
    last_words: str


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(arguments, folder, variables):
    # Orphans become our children, so the time of a worker that nobody waited for counts too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    started = children_cpu_seconds()
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(TIME_LIMIT)
        process.kill()
        process.wait()
        _, alive = psutil.wait_procs(psutil.Process().children(recursive=True), timeout=5)
        for orphan in alive:
            with contextlib.suppress(psutil.NoSuchProcess):
                orphan.kill()
        psutil.wait_procs(alive)
        errors.seek(0)
        last_words = " ".join(errors.read().split())[-300:]
    return Finished(process.returncode, children_cpu_seconds() - started, last_words)


def audit(target, launcher, seed):
    """A first audit, with an empty cache. Returns how it ended, and its report's results."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        options = ["--seed", str(seed), "--jobs", "1", "--output", report, *target.options]
        cache = {"XDG_CACHE_HOME": str(Path(scratch, "cache"))}
        finished = run([*launcher, "audit", target.graph, *options], target.folder, cache)
        if not report.exists():
            return finished, []
        return finished, json.loads(report.read_text(encoding="utf-8"))["results"]


def lines_in_functions(path):
    lines = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            # A body on the line of its `def` cannot be told from the definition, which always runs.
            lines.update(range(max(node.body[0].lineno, node.lineno + 1), node.end_lineno + 1))
    return lines


def count_statements(settings, folder):
    """How many statements function bodies have, and the lines of those that did not run."""
    measured = coverage.Coverage(config_file=str(settings))
    measured.clear_exclude()
    measured.combine()
    total, missing = 0, {}
    for path in sorted(map(Path, measured.get_data().measured_files())):
        if path.suffix != ".py" or not path.is_file():
            continue
        _, statements, _, not_run, _ = measured.analysis2(str(path))
        counted = lines_in_functions(path).intersection(statements)
        total += len(counted)
        if lines := sorted(counted.intersection(not_run)):
            missing[str(path.relative_to(folder))] = lines
    return total, missing


def time_import(target, python):
    """Imports the target in a copy of its folder, since an import may write files."""
    keys = {f"{provider}_API_KEY": "placeholder" for provider in PROVIDERS}
    importer = Path(__file__).with_name("import_target.py")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, target.folder.name)
        shutil.copytree(target.folder, copy, ignore=shutil.ignore_patterns(".*", "venv"))
        return run([python, "-P", importer, target.graph], copy, keys)


def score(target, command, seed, timed):
    python = command.with_name("python")
    origin = subprocess.check_output([python, "-P", "-c", FIND_PACKAGE], text=True)
    with tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch, "settings.ini")
        text = COVERAGE_SETTINGS.format(
            data_file=Path(scratch, "lines"), folder=target.folder, package=Path(origin).parent
        )
        settings.write_text(text, encoding="utf-8")
        launcher = [python, "-P", "-m", "coverage", "run", f"--rcfile={settings}", command]
        finished, results = audit(target, launcher, seed)
        statements, missing = count_statements(settings, target.folder)

    findings = [finding for result in results for finding in result["findings"]]
    alarms = [finding for finding in findings if finding["severity"] != "note"]
    row = {
        "label": target.label,
        "verdict": "/".join(sorted({result["verdict"] for result in results})) or "error",
        "statements": statements,
        "run": statements - sum(map(len, missing.values())),
        "missing": missing,
        "alarms": dict(Counter(f"{alarm['severity']} {alarm['law']}" for alarm in alarms)),
        "findings": [
            {key: finding[key] for key in ("id", "severity", "law", "location", "message")}
            for finding in findings
        ],
        "cpu_seconds_with_coverage": round(finished.cpu_seconds, 1),
        "cpu_ratio": None,
        "problems": [],
    }
    if finished.exit_code not in (0, 1) or not results:
        row["problems"].append(f"exit code {finished.exit_code}: {finished.last_words}")
    elif timed:
        imported = time_import(target, python)
        if imported.exit_code == 0:
            plain, _ = audit(target, [command], seed)
            row["cpu_ratio"] = plain.cpu_seconds / imported.cpu_seconds
        else:
            row["problems"].append(f"not timed, as the plain import fails: {imported.last_words}")
    return row
