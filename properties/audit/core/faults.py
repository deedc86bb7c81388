"""What can go wrong in a thread, by the name that it has in a case and in a finding's story."""

from dataclasses import dataclass

RATE_LIMIT = "the model's rate limit"
TIMEOUT = "a timeout of the model"
OUTAGE = "an outage of the model"
TOOL_ERROR = "an error in the tool"
UNREACHABLE = "a refused connection"
SERVER_ERROR = "status 503"

TEXT_WITH_CALLS = "text beside the tool calls"
CUT_OFF = "a tool call that is cut off"
BLANK = "a blank reply"
NO_CALL = "text in place of the forced call"
BAD_ARGUMENTS = "arguments that the schema refuses"
UNKNOWN_TOOL = "a call of a tool that was not offered"
FENCED = "JSON in a code fence"
NO_OBJECT = "JSON that is no object"
BLOCKS = "replies as lists of blocks"

NEVER_STOPS = "a model that never gives way"
NEVER_APPROVES = "a person who keeps giving one answer"
UNOFFERED_ANSWER = "an answer that was not offered"
STOP = "the run is stopped"
NEW_MESSAGE = "a new message in place of an answer"
CRASH = "the process dies, and another resumes"
OTHER_FIRST = "another thread runs first"
OTHER_MEANWHILE = "another thread runs meanwhile"

FAILURES = frozenset({RATE_LIMIT, TIMEOUT, OUTAGE, TOOL_ERROR, UNREACHABLE, SERVER_ERROR})
ODD_REPLIES = frozenset(
    {TEXT_WITH_CALLS, CUT_OFF, BLANK, NO_CALL, BAD_ARGUMENTS, UNKNOWN_TOOL, FENCED, BLOCKS}
    | {NO_OBJECT}
)
ORDINARY = FAILURES | ODD_REPLIES
"""With these a turn still runs from its input to its end, so every law applies."""

INSISTING = frozenset({NEVER_STOPS, NEVER_APPROVES})
ABANDONED = frozenset({STOP, NEW_MESSAGE})
OTHER_THREAD = frozenset({OTHER_FIRST, OTHER_MEANWHILE})

SUFFIX = "/mishap"
"""Ends the site of each fault in a case."""


@dataclass(frozen=True)
class Chance:
    """A fault that could have happened at `site`, and did not."""

    site: str
    name: str
