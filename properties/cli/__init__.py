"""The `graphlaws` command."""

import atexit
import gc
import signal
import sys
import traceback
from contextlib import nullcontext

from properties.cli import streams
from properties.errors import UsageError
from properties.grading.options import head_start


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    atexit.register(gc.freeze)  # or Python would search all its objects for garbage as it ends
    words = sys.argv[1:]
    has_reference = any(word.startswith("--reference") for word in words)
    with streams.prepared():
        try:
            with head_start(has_reference) if words[:1] == ["grade"] else nullcontext():
                from properties.cli.commands import app

                app(prog_name="graphlaws")
        except UsageError as error:
            streams.complain(error)
            sys.exit(2)
        except Exception:
            # Exit code 1 would read as a verdict on somebody's work.
            traceback.print_exc()
            sys.exit(2)
