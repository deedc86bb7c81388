"""The laws, one file to a family. `LAWS` is every `Law` in this folder, the gravest first."""

import importlib
import pkgutil

from properties.audit.core.law import Law
from properties.audit.core.results import SEVERITIES

_FILES = [
    importlib.import_module(each.name) for each in pkgutil.iter_modules(__path__, f"{__name__}.")
]
_FOUND = {each: None for file in _FILES for each in vars(file).values() if isinstance(each, Law)}

LAWS = sorted(_FOUND, key=lambda law: (SEVERITIES.index(law.severity), law.id))
