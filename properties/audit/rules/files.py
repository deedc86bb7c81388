"""Load a Python file that a team has written for its audit."""

import linecache
import sys
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from unittest import mock

from properties.audit import source
from properties.audit.laws.wording import describe
from properties.decoding import read_bytes
from properties.errors import UsageError


def loaded(path: Path, name: str, complaint: str) -> ModuleType:
    """As the module `name`. It can import its neighbours, and the graph's modules."""
    try:
        text, file = decode_source(read_bytes(path)), str(path.resolve())
    except (SyntaxError, UnicodeDecodeError) as error:
        raise UsageError(f"Python cannot decode {path}: {error}. Save it again as UTF-8.") from None
    # A finding quotes its lines as they were read here, whatever becomes of the file.
    linecache.cache[file] = len(text), None, [f"{row}\n" for row in text.split("\n")], file
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = file
    try:
        with mock.patch.object(sys, "path", [*sys.path, str(Path(file).parent)]):
            exec(compile(text, file, "exec", dont_inherit=True, optimize=0), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        at = source.at_place_of(error)
        what = str(error) if isinstance(error, UsageError) else describe(error)
        raise UsageError(f"{complaint}{at}: {what.rstrip('.')}.") from None
    return module
