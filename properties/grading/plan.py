"""What a run of the grader is asked to check, and the inputs that it draws for that."""

import functools
import math
import pickle
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from properties import drawing
from properties.authoring import spec_errors
from properties.authoring.lab import Lab, Property, Step
from properties.grading.libraries import imported_by
from properties.grading.options import DEFAULT_SEED, DEFAULT_TIMEOUT
from properties.grading.registry import LABS, find_lab
from properties.grading.step_job import Draw, Progress, Tally
from properties.grading.uploads import Upload


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`examples` sets the generated inputs of every property; `scale` multiplies each one's own.

    `lab` (an id or a file), `steps` and `properties` (ids) narrow what is run. `points` weighs
    steps by number. With `keep_going`, a step goes on after a property has failed.
    With `follow_through`, a step that an earlier mistake blocks earns its points.
    `helpers` is a folder whose files are added to every submission. With `is_class`, a result
    also gets what it takes to compare it with others.
    """

    judge: ClassVar[str] = "properties.grading.step:judge"
    """What a worker calls for a step."""
    retry: ClassVar[str] = "properties.grading.retrial:judge"
    """What it calls for a step that failed after another had."""
    describe: ClassVar[str] = "properties.grading.behaviour:describe"
    """What it calls in a class for the first step that failed, if anything."""

    seed: int = DEFAULT_SEED
    timeout: float = DEFAULT_TIMEOUT
    examples: int | None = None
    scale: float = 1.0
    steps: Collection[int] | None = None
    properties: Collection[str] | None = None
    keep_going: bool = False
    follow_through: bool = False
    is_class: bool = False
    helpers: Path | None = None
    lab: str | None = None
    points: Mapping[int, float] = field(default_factory=dict)

    @functools.cached_property
    def only(self) -> Lab | None:
        return None if self.lab is None else find_lab(self.lab)

    @property
    def labs(self) -> dict[str, Lab]:
        """Every lab whose files may be met."""
        return {**LABS, self.only.id: self.only} if self.only else LABS

    def steps_of(self, lab: str) -> list[Step]:
        return [
            step
            for step in self.labs[lab].steps
            if (self.steps is None or step.number in self.steps) and self._chosen(step)
        ]

    def draws(self, step: Step) -> dict[str, bytes]:
        """The step's inputs, drawn on first use and then the same for every submission."""
        file, chosen = self.labs[step.lab].author_file, tuple(self._chosen(step))
        return _draws(file, chosen, self.seed, self.examples, self.scale)

    def libraries(self, upload: Upload) -> tuple[str, ...]:
        """Those for the host to import. In a class, one learner's would be there for the others."""
        module = None if self.is_class else upload.files.get(f"{upload.lab}.py")
        return imported_by(module, upload.files) if module else ()

    def progress(self, step: Step, note: Any) -> Progress:
        """What a worker was busy with, from the last note before its accident."""
        return note or Progress(step.properties[0].id, None, "", Tally())

    def _chosen(self, step: Step) -> list[Property]:
        return [p for p in step.properties if self.properties is None or p.id in self.properties]


@functools.lru_cache(maxsize=64)
def _draws(
    file: str, properties: tuple[Property, ...], seed: int, examples: int | None, scale: float
) -> dict[str, bytes]:
    draws = {}
    for prop in properties:
        own_seed = drawing.derive_seed(seed, prop.id)
        amount = examples or math.ceil(prop.examples * scale)
        with spec_errors.reported(file, prop.check.__code__.co_firstlineno):
            inputs = [{}] if prop.source is None else drawing.draw(prop.source, own_seed, amount)
            draws[prop.id] = pickle.dumps(Draw(own_seed, amount, inputs))
    return draws
