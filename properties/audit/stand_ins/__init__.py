"""Stand-ins for the models, tools and people that an agent talks to.

    with offline(real_tools=["add"], stubs={"search": ["a hit"]}):   # around import and runs
        graph = load(target)
        for state, script in zip(draw(inputs, seed, 50), draw(scripts(), seed, 50)):
            with playing(script, words=literals) as play:    # ONE run, with all its resumes
                graph.invoke(state, config)
                graph.invoke(Command(resume=answer_for(pause.value, choice)), config)

A `Script` is a tuple of small integers (a list read back from JSON will do, and `()` is the
simplest). It decides every reply, so runs with one script agree, and a smaller script gives
smaller replies. One `playing` is open at a time in a process; threads and tasks share it.

Draw and shrink scripts apart from inputs. In a joint strategy Hypothesis often varies the input
alone, which leaves about 20 different scripts in 50 examples.

The `Play` that it yields holds:

- `model_calls`: `ModelCall(node, prompt, reply)`. If empty, the script had no say in the run.
- `tool_calls`: `ToolCall(name, arguments, call_id, node, mode)`; `effects` are those that count
  for `effects-once`. A crash after a call whose mode is "stub" may be the stub's doing.
- `kept_looping`: the model was asked round after round, so a recursion limit is no fault.
- `gave_up`: why no valid reply or stub was found. Discard the run, whatever it raised.
- `conversation()`: readable JSON, for a `survives-model` finding.
- `unanswered()`: `Unanswered(node, tool, call_id)` for each generated tool call that went back
  to a model without its result, which real providers refuse.

`answer_for(payload, choice, schema=None, words=())` answers an `interrupt()`. Choice 0 approves,
and successive choices go through the other answers. `schema` is the interrupt's
`response_schema`, where it has one. Call it inside `playing`, so that edits fit the tool.
"""

from properties.audit.stand_ins.people import answer_for
from properties.audit.stand_ins.play import ModelCall, Play, ToolCall, Unanswered
from properties.audit.stand_ins.script import Script, scripts
from properties.audit.stand_ins.stage import offline, playing

__all__ = [
    "ModelCall",
    "Play",
    "Script",
    "ToolCall",
    "Unanswered",
    "answer_for",
    "offline",
    "playing",
    "scripts",
]
