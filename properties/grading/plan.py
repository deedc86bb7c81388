"""What a run of the grader is asked to check, and the inputs that it draws for that."""

import functools
import math
import pickle
from collections.abc import Collection
from dataclasses import dataclass

from properties import drawing
from properties.authoring.lab import Property, Step
from properties.grading.options import DEFAULT_SEED, DEFAULT_TIMEOUT
from properties.grading.specs import LABS
from properties.grading.step_job import Draw


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`examples` sets the generated inputs of every property; `scale` multiplies each one's own.

    `steps` and `properties` (ids) narrow what is run. With `keep_going`, a step's other
    properties are checked even after one has failed.
    """

    seed: int = DEFAULT_SEED
    timeout: float = DEFAULT_TIMEOUT
    examples: int | None = None
    scale: float = 1.0
    steps: Collection[int] | None = None
    properties: Collection[str] | None = None
    keep_going: bool = False

    def steps_of(self, lab: str) -> list[Step]:
        return [
            step
            for step in LABS[lab].steps
            if (self.steps is None or step.number in self.steps) and self._chosen(step)
        ]

    def draws(self, step: Step) -> bytes:
        """The step's inputs, drawn on first use and then the same for every submission."""
        ids = tuple(prop.id for prop in self._chosen(step))
        return _draws(step.lab, step.number, ids, self.seed, self.examples, self.scale)

    def _chosen(self, step: Step) -> list[Property]:
        return [p for p in step.properties if self.properties is None or p.id in self.properties]


@functools.lru_cache(maxsize=64)
def _draws(
    lab: str, step: int, ids: tuple[str, ...], seed: int, examples: int | None, scale: float
) -> bytes:
    draws = {}
    for prop in (each for each in LABS[lab].steps[step - 1].properties if each.id in ids):
        own_seed = drawing.derive_seed(seed, prop.id)
        amount = examples or math.ceil(prop.examples * scale)
        inputs = [{}] if prop.source is None else drawing.draw(prop.source, own_seed, amount)
        draws[prop.id] = Draw(own_seed, amount, inputs)
    return pickle.dumps(draws)
