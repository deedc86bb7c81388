"""Grade every kept solution under many seeds: python -m tests.benchmarks.seeds"""

import argparse
import dataclasses
import sys
import tempfile
from pathlib import Path

from properties.grading.options import start_pool
from properties.language import speaking
from tests.corpus import entries, grade_entries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument(
        "--own-step", action="store_true", help="grade a wrong solution on its own step alone"
    )
    parser.add_argument("--lang", choices=["en", "ko"], default="en")
    options = parser.parse_args()
    corpus, complaints = entries(), 0
    if options.own_step:
        corpus = [
            dataclasses.replace(each, must_pass=range(0)) if each.name.startswith("wrong") else each
            for each in corpus
        ]
    with speaking(options.lang), start_pool() as pool, tempfile.TemporaryDirectory() as folder:
        for seed in range(1, options.seeds + 1):
            results = grade_entries(corpus, Path(folder), pool, seed=seed)
            for entry in corpus:
                if complaint := entry.complaint(results[entry.name]):
                    complaints += 1
                    print(f"seed {seed}, {entry.name}: {complaint}")
            print(f"seed {seed}: {len(results)} solutions graded", flush=True)
    print(f"{complaints} misses and false alarms in {options.seeds * len(corpus)} verdicts")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
