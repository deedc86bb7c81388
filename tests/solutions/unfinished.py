"""One learner per lab, as their folder looks after each step but the last.

The source of every stage is in unfinished_<lab>.txt. There, the lines after "#@ 3" exist from
step 3 on, and the lines after "#@ 1-5" exist from step 1 to step 5.
"""

from dataclasses import dataclass
from pathlib import Path

LAST_STEP = {"state": 8, "stream": 8, "approve": 8, "resume": 4}


@dataclass(frozen=True)
class Stage:
    lab: str
    done: int

    @property
    def name(self):
        return f"after_step_{self.done}"

    def source(self):
        draft = Path(__file__).with_name(f"unfinished_{self.lab}.txt").read_text(encoding="utf-8")
        kept = []
        for section in draft.split("#@ ")[1:]:
            steps, _, lines = section.partition("\n")
            first, _, last = steps.partition("-")
            if int(first) <= self.done <= int(last or self.done):
                kept.append(lines)
        return "".join(kept)

    def write(self, folder):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.lab}.py").write_text(self.source(), encoding="utf-8")
        return folder


def stages():
    return [Stage(lab, done) for lab, last in LAST_STEP.items() for done in range(1, last)]
