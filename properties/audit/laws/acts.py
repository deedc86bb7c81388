"""What a turn did to the world."""

from properties.audit.core.events import Effect, ToolCall
from properties.audit.core.history import History
from properties.audit.laws import places

A_TOOL = "the tool"


def effects_of(history: History) -> list[Effect]:
    """The effects outside tools, and then the calls of tools that acted or would have."""
    tools = [tool for tool in history.of(ToolCall) if tool.has_acted]
    within = {effect for tool in tools for effect in tool.effects}
    # A tool that paused is recorded only for its last attempt, so its effects stand for it.
    begun = {(e.name, e.location) for e in history.of(Effect) if not is_in_tool(history, e)}
    within -= {effect for effect in within if (effect.name, effect.location) in begun}
    return [effect for effect in history.of(Effect) if effect not in within] + [
        Effect(tool.call, f"{A_TOOL} {tool.name}", tool.arguments, places.of_call(tool.call))
        for tool in tools
    ]


def is_in_tool(history: History, effect: Effect) -> bool:
    """Whether it is of a call of a tool that came to its end."""
    return any(effect in tool.effects for tool in history.of(ToolCall))
