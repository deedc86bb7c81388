"""Mutate labs/ and grade each mutant: python -m tests.benchmarks.mutation [LAB...]

The mutants are mutmut's. Its runner cannot see into forked workers, so the grader runs them.
A survivor has to be listed in survivors.toml, with the reason why it is a right solution.
"""

import re
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from mutmut.mutation.file_mutation import create_mutations

from properties.grading import grader
from properties.grading.options import start_pool
from properties.grading.plan import Plan
from properties.grading.registry import LABS
from tests.corpus import copier
from tests.support import ROOT

KNOWN = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text("utf-8"))


def mutants(lab):
    """Each different mutant's source, with its first changed line."""
    source = (ROOT / "labs" / lab / f"{lab}.py").read_text("utf-8")
    module, mutations, *_ = create_mutations(f"{lab}.py", source)
    codes = (module.deep_replace(each.original_node, each.mutated_node).code for each in mutations)
    for code in dict.fromkeys(codes):
        pairs = zip(source.split("\n"), code.split("\n"), strict=False)
        if changed := next((f"{a.strip()} => {b.strip()}" for a, b in pairs if a != b), None):
            yield code, changed


def survivors(lab, scratch, pool):
    changes = {}
    for number, (code, changed) in enumerate(mutants(lab)):
        folder = copier(ROOT / "labs" / lab)(scratch / f"{lab}-{number}")
        (folder / f"{lab}.py").write_text(code, "utf-8")
        changes[folder.name] = changed
    alive = set(changes)
    for step in LABS[lab].steps:
        plan = Plan(steps={step.number})
        uploads = grader.collect([scratch / name for name in alive], scratch / "zips", plan)
        results = grader.grade(uploads, plan, pool)
        alive = {Path(result.submission).name for result in results if result.passed}
    return len(changes), sorted(changes[name] for name in alive)


def reason(lab, change):
    for entry in KNOWN.get(lab, ()):
        if re.search(entry["change"], change):
            return entry["kind"]
    print(f"unexplained survivor in {lab}: {change}")
    return "unexplained"


def main(*labs):
    total = Counter()
    with start_pool() as pool, tempfile.TemporaryDirectory() as scratch:
        for lab in labs or LABS:
            count, alive = survivors(lab, Path(scratch), pool)
            tally = Counter(mutants=count, killed=count - len(alive))
            tally.update(reason(lab, change) for change in alive)
            print(lab, dict(tally), flush=True)
            total += tally
    print("all", dict(total), f"score {total['killed'] / total['mutants']:.1%}")
    return 1 if total["unexplained"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
