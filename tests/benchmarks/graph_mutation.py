"""Mutate a graph's code, and count the mutants that `diff` tells, and those that `audit` does.

    python -m tests.benchmarks.graph_mutation PROJECT TARGET [FILE...] [--mutants N] [--seed N]

TARGET and each FILE are named from the folder PROJECT, which is only read. The mutants are a random
sample of those that mutmut makes in the functions of these files, or else of the target's file.
One that does not load is replaced. Read each that `diff` passes: it may behave as the original.
"""

import argparse
import difflib
import json
import random
import shutil
import subprocess
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mutmut.mutation.file_mutation import create_mutations

from tests.benchmarks.timing import script

GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
VERDICTS = {"failed": "difference", "inconclusive": "inconclusive", "passed": "passed"}


class Mutant(NamedTuple):
    number: int
    file: str
    source: str
    edit: str

    @property
    def folder(self):
        return f"mutant_{self.number}"


def mutants(project, files, seed):
    """All of them, in a random order."""
    found = []
    for file in files:
        original = (project / file).read_text("utf-8")
        module, mutations, *_ = create_mutations(file, original)
        within_functions = [each for each in mutations if each.contained_by_top_level_function]
        found += [(file, original, module, mutation) for mutation in within_functions]
    random.Random(seed).shuffle(found)
    for number, (file, original, module, mutation) in enumerate(found):
        source = module.deep_replace(mutation.original_node, mutation.mutated_node).code
        rows = difflib.unified_diff(original.splitlines(), source.splitlines(), n=0, lineterm="")
        yield Mutant(number, file, source, "\n".join(islice(rows, 2, None)))


def results(repository, command, folders, target, seed):
    """The result of the target in each of the folders where it loads, from one command."""
    targets = [f"{folder}/{target}" for folder in folders]
    settings = f"[tool.graphlaws]\ntargets = {json.dumps(targets)}\n"
    (repository / "pyproject.toml").write_text(settings, "utf-8")
    options = ["--seed", str(seed), "--jobs", "1", "--format", "json"]
    done = subprocess.run(
        [script("graphlaws"), *command, *options], cwd=repository, capture_output=True, check=False
    )
    report = json.loads(done.stdout or '{"results": []}')
    return {result["graph"].partition("/")[0]: result for result in report["results"]}


def diffed(repository, project, target, batch, seed):
    """Each mutant gets a copy of the project, which is committed and then edited."""
    for mutant in batch:
        shutil.copytree(project, repository / mutant.folder, ignore=shutil.ignore_patterns(".git"))
    folders = [mutant.folder for mutant in batch]
    subprocess.run([*GIT, "add", *folders], cwd=repository, check=True)
    subprocess.run([*GIT, "commit", "-qm", "The originals"], cwd=repository, check=True)
    for mutant in batch:
        (repository / mutant.folder / mutant.file).write_text(mutant.source, "utf-8")
    return results(repository, ["diff", "--since", "HEAD"], folders, target, seed)


def diff_verdict(result):
    if result["verdict"] == "inconclusive" and result["changed_not_run"]:
        return "never ran"
    if result["verdict"] == "passed" and result["findings"]:
        return "passed with a note"
    return VERDICTS[result["verdict"]]


def alarms(result):
    """By law and node, since an edit may change the id of a finding that the original has too."""
    findings = [finding for finding in result["findings"] if finding["severity"] != "note"]
    return {(finding["law"], finding["node"]) for finding in findings}


def measure(repository, project, target, files, count, seed):
    subprocess.run([*GIT, "init", "-q"], cwd=repository, check=True)
    shutil.copytree(project, repository / "original", ignore=shutil.ignore_patterns(".git"))
    pending, sample, diffs = mutants(project, files, seed), [], {}
    while batch := list(islice(pending, count - len(sample))):
        diffs |= diffed(repository, project, target, batch, seed)
        sample += [mutant for mutant in batch if mutant.folder in diffs]
        if not sample:
            raise SystemExit(f"No mutant of {target} loads. Try `graphlaws audit` on it.")
    audits = results(repository, ["audit"], ["original", *diffs], target, seed)
    tally = Counter()
    for mutant in sample:
        verdict = diff_verdict(diffs[mutant.folder])
        has_alarm = bool(alarms(audits[mutant.folder]) - alarms(audits["original"]))
        tally.update([f"diff: {verdict}", f"audit: {'alarm' if has_alarm else 'none'}"])
        print(f"{mutant.folder} of {mutant.file}: diff: {verdict}, audit's alarm: {has_alarm}")
        print(mutant.edit)
        for finding in diffs[mutant.folder]["findings"]:
            print(f"  {finding['severity']} at {finding['location']}: {finding['message']}")
    print(target, dict(sorted(tally.items())))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("target")
    parser.add_argument("files", nargs="*")
    parser.add_argument("--mutants", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    files = given.files or [given.target.partition(":")[0]]
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), given.project, given.target, files, given.mutants, given.seed)


if __name__ == "__main__":
    main()
