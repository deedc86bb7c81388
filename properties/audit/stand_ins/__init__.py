"""Stand-ins for all that a graph leaves to chance or does to the world, one to a file.

Each is in place from before the target's import to the end of the audit. It takes its decisions
from `run.recording.choose`, and tells what it saw to `run.recording.record`.
"""
