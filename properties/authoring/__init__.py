"""What a lab is written with. The names in `__all__` are public: see docs/adding-a-lab.md."""

from properties.authoring.expect import Broken, expect, require
from properties.authoring.lab import STAND_INS, Lab, Step
from properties.authoring.submission import Submission
from properties.drawing import Scenario
from properties.oracles.answers import Exactly, Open, one_of

__all__ = [
    "STAND_INS",
    "Broken",
    "Exactly",
    "Lab",
    "Open",
    "Scenario",
    "Step",
    "Submission",
    "expect",
    "one_of",
    "require",
]
