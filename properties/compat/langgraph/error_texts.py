"""Read the wording of LangGraph's and LangChain's errors."""

import re


def wording(error: BaseException) -> str:
    """An error's text, without the pointer to a web page that LangGraph adds."""
    return re.sub(r"\n?For troubleshooting.*", "", str(error))


def conflicting_key(error: BaseException) -> str | None:
    """The key with no reducer that got several writes in one superstep."""
    named = re.match(r"At key '(.*?)': Can receive only one", str(error))
    return named and named[1]


def wants_async(error: BaseException | None) -> bool:
    """Whether this says that `ainvoke` is needed."""
    refusal = isinstance(error, TypeError | NotImplementedError | ValueError)
    return refusal and bool(re.search(r"\b[Ss]ync(hronous(ly)?)?\b", str(error)))


def missing_async_hook(error: BaseException | None) -> str | None:
    """The hook that a middleware has only in its sync form, if that is what the error says."""
    named = re.match(r"Asynchronous implementation of (\w+) is not available", str(error))
    return named[1] if named and isinstance(error, NotImplementedError) else None


def refuses_open_calls(error: BaseException | None) -> bool:
    """Whether a prebuilt agent has found a tool call with no result in its own prompt."""
    return isinstance(error, ValueError) and "do not have a corresponding ToolMessage" in str(error)


def names_unknown_tool(result: object) -> bool:
    return isinstance(result, str) and "is not a valid tool" in result
