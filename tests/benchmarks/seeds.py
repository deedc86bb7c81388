"""Grade every kept solution under many seeds: python -m tests.benchmarks.seeds [SEEDS]"""

import sys
import tempfile
from pathlib import Path

from properties.grading.options import start_pool
from tests.corpus import entries, grade_entries


def main(seeds=20):
    corpus, complaints = entries(), 0
    with start_pool() as pool, tempfile.TemporaryDirectory() as folder:
        for seed in range(1, seeds + 1):
            results = grade_entries(corpus, Path(folder), pool, seed=seed)
            for entry in corpus:
                if complaint := entry.complaint(results[entry.name]):
                    complaints += 1
                    print(f"seed {seed}, {entry.name}: {complaint}")
            print(f"seed {seed}: {len(results)} solutions graded", flush=True)
    print(f"{complaints} misses and false alarms in {seeds * len(corpus)} verdicts")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
