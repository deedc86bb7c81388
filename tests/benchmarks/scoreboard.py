"""The scoreboard: for each target, the statements that an audit runs, its alarms and its cost.

    python -m tests.benchmarks.scoreboard agent.py:graph --timed
    python -m tests.benchmarks.scoreboard --list a.txt --command old/bin/graphlaws --json a.json
    python -m tests.benchmarks.scoreboard --list a.txt --against a.json

A line of a list is `LABEL FOLDER TARGET [AUDIT OPTION]...`, quoted as in a shell. The label is
`sound`, `faulty` or `unknown`, and the folder is relative to the list.

coverage.py counts the statements, so it must be installed beside the command. Those that count are
in function bodies, in the files under the folder that were imported. It runs on Linux.
"""

import argparse
import json
import shlex
import sys
from collections import Counter
from pathlib import Path

from tests.benchmarks.scoring import Target, score
from tests.benchmarks.timing import script

LABELS = ("sound", "faulty", "unknown")
NO_JUDGEMENT = {"error": 0, "inconclusive": 1}


def read_list(path):
    targets = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        words = shlex.split(line, comments=True)
        if not words:
            continue
        if len(words) < 3 or words[0] not in LABELS:
            sys.exit(f"{path}:{number}: expected {'|'.join(LABELS)}, a folder and a target")
        label, folder, graph, *options = words
        location = (path.parent / folder).resolve()
        if not location.is_dir():
            sys.exit(f"{path}:{number}: {location} is not a folder")
        targets.append(Target(shlex.join(words[1:]), label, location, graph, options))
    return targets


def share(run, statements):
    return f"{run}/{statements} ({run / statements:.0%})" if statements else "none"


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items())) or "none"


def describe(row):
    parts = [
        row["verdict"],
        f"statements {share(row['run'], row['statements'])}",
        f"alarms {listed(row['alarms'])}",
    ]
    if row["cpu_ratio"]:
        parts.append(f"CPU {row['cpu_ratio']:.1f} x the import")
    return "; ".join([*parts, *row["problems"]])


def totals(rows):
    alarms = sum((Counter(row["alarms"]) for row in rows), Counter())
    run = sum(row["run"] for row in rows)
    statements = sum(row["statements"] for row in rows)
    lines = [
        f"verdicts    {listed(Counter(row['verdict'] for row in rows))}",
        f"statements  {share(run, statements)}",
        f"alarms      {listed(alarms)}",
    ]
    for label in LABELS:
        alarmed = [bool(row["alarms"]) for row in rows if row["label"] == label]
        if alarmed:
            lines.append(f"{label:11} {sum(alarmed)} of {len(alarmed)} have an alarm")
    ratios = [row["cpu_ratio"] for row in rows if row["cpu_ratio"]]
    if ratios:
        lines.append(f"CPU         {min(ratios):.1f} to {max(ratios):.1f} x the import")
    return "\n".join(f"  {line}" for line in lines)


def direction(gain):
    if gain == 0:
        return "changed"
    return "better" if gain > 0 else "worse"


def changes(before, after):
    """Each difference between two rows of one target, as `better`, `worse` or `changed`."""
    if before["run"] != after["run"]:
        old, new = (share(row["run"], row["statements"]) for row in (before, after))
        yield direction(after["run"] - before["run"]), f"statements {old} -> {new}"
    if before["alarms"] != after["alarms"]:
        gain = {
            "sound": sum(before["alarms"].values()) - sum(after["alarms"].values()),
            "faulty": bool(after["alarms"]) - bool(before["alarms"]),
            "unknown": 0,
        }[after["label"]]
        yield direction(gain), f"alarms {listed(before['alarms'])} -> {listed(after['alarms'])}"
    if before["verdict"] != after["verdict"]:
        old, new = (NO_JUDGEMENT.get(row["verdict"], 2) for row in (before, after))
        yield direction(new - old), f"verdict {before['verdict']} -> {after['verdict']}"
    old, new = before["cpu_ratio"], after["cpu_ratio"]
    # CPU time varies by about a fifth from run to run.
    if old and new and abs(new - old) > old / 5:
        yield direction(old - new), f"CPU {old:.1f} -> {new:.1f} x the import"


def print_comparison(earlier, rows):
    names = [name for name in rows if name in earlier]
    tally = Counter(kind for name in names for kind, _ in changes(earlier[name], rows[name]))
    print(f"\nBefore, on the {len(names)} targets that both runs have:")
    print(totals([earlier[name] for name in names]))
    print("After:")
    print(totals([rows[name] for name in names]))
    print(f"Differences: {listed(tally)}")


def read_rows(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write_rows(path, rows):
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.write_text(json.dumps(rows, indent=1), encoding="utf-8")
    unfinished.replace(path)


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="within the current folder")
    parser.add_argument("--list", type=Path, help="a file of targets")
    parser.add_argument("--command", type=Path, default=script("graphlaws"), help="in a venv's bin")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="written after each target")
    parser.add_argument("--resume", action="store_true", help="keep the rows that --json has")
    parser.add_argument("--against", type=Path, help="print only what differs from this --json")
    parser.add_argument(
        "--timed",
        action="store_true",
        help="audit again without coverage.py, and import a copy of the target, unconfined",
    )
    arguments = parser.parse_args()
    if not arguments.targets and not arguments.list:
        parser.error("give a TARGET or --list")
    if arguments.resume and not arguments.json:
        parser.error("--resume needs --json")
    if not arguments.command.is_file():
        parser.error(f"{arguments.command} is not a file")
    return arguments


def main():
    arguments = parse_arguments()
    targets = [Target(graph, "unknown", Path.cwd(), graph, []) for graph in arguments.targets]
    if arguments.list:
        targets += read_list(arguments.list)
    earlier = read_rows(arguments.against) if arguments.against else {}
    rows = read_rows(arguments.json) if arguments.resume and arguments.json.exists() else {}
    for target in targets:
        name = target.name
        if name not in rows:
            rows[name] = score(
                target, arguments.command.absolute(), arguments.seed, arguments.timed
            )
            if arguments.json:
                write_rows(arguments.json, rows)
        if name in earlier:
            for kind, change in changes(earlier[name], rows[name]):
                print(f"{kind:8}{name}: {change}", flush=True)
        else:
            print(f"{name}\n    {describe(rows[name])}", flush=True)
    if arguments.against:
        print_comparison(earlier, rows)
    else:
        print(f"\nTotals:\n{totals(list(rows.values()))}")


if __name__ == "__main__":
    main()
