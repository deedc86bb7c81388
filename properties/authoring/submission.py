"""A learner's module, as a property sees it. Each call is noted, for the learner to paste."""

import functools
import inspect
import itertools
import time
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from properties.authoring import blame, loader
from properties.authoring.expect import Broken, require
from properties.authoring.program import Program, copied
from properties.compat.langgraph import graphs
from properties.language import tr
from properties.variations import Variation

if TYPE_CHECKING:
    from properties.compat.langgraph.watch import Run

FOLDER = "graphlaws-submission"
_NAP_SECONDS = 1


class Noticed(Exception):
    """The learner's own `assert` has refused a varied run. So it reads the run, and passes."""


class Submission:
    """The module, freshly imported from a copy of its files in the folder `scratch`."""

    def __init__(self, hand_in: loader.HandIn, scratch: Path, advice: list[str]) -> None:
        self.hand_in = hand_in
        self.scratch = scratch
        self.module = loader.load(hand_in, scratch / FOLDER)
        self.on_note: Callable[[], None] = lambda: None
        self.on_call: Callable[[str, Sequence[Any], Mapping[str, Any]], None] = lambda *_: None
        self._advice = advice
        self._graphs: dict[str, Any] = {}
        self._serials = itertools.count(1)
        self._program = Program()
        self._in_a_call = False
        self._focus = ""
        self._unusual: list[str] = []

    def begin_example(self) -> None:
        self._program = Program()
        self._unusual.clear()

    def circumstances(self) -> str:
        """What the checker has varied in this example, as a sentence to put before a failure."""
        if not self._unusual:
            return ""
        changes = "; ".join(self._unusual)
        return (
            tr("The checker varied this run on purpose. In this run, {changes}.", changes=changes)
            + " "
        )

    def note(self, line: str, focus: str = "") -> None:
        """Add a line to the program that repeats this example."""
        self._program.lines.append(line)
        self._focus = focus or self._focus
        self.on_note()

    def program(self, about: str = "") -> str:
        """The calls so far. With none, it shows the graphs or the name that a failure is about."""
        module = self.hand_in.module
        shown = [f"{name}().channels" for name in self._graphs]
        shown = shown or [about] * (about in vars(self.module))
        lines = self._program.text() or [f"print({module}.{each})" for each in shown]
        return "\n".join([f"import {module}", *lines])

    def place(self, name: str = "") -> str:
        """The file and line of a name, by default the last one used."""
        if ":" in name or name in self.hand_in.documents or name in self.hand_in.unreadable:
            return name
        return blame.definition(self.module, name or self._focus, self.scratch / FOLDER)

    def advise(self, text: str) -> None:
        if text not in self._advice:
            self._advice.append(text)

    def excuses(self, step: int, name: str) -> bool:
        """Whether this is a retrial, in which a wrong result of `name` is charged to `step`."""
        return bool(self.hand_in.corrections and self.hand_in.corrections.excuses(step, name))

    def new_name(self) -> str:
        """A name for a case or thread that no earlier example has used."""
        return f"Trial {next(self._serials)}번"

    def constant(self, name: str) -> Any:
        self.note(f"print({self.hand_in.module}.{name})", name)
        return getattr(self.module, name)

    def text(self, name: str) -> str:
        """One of the lab's files as the import left it, with its line ends made `\\n`."""
        given, written = self.hand_in.documents.get(name), self.hand_in.written.get(name)
        if given is not None:
            # Writing it again may have garbled it, emptied it, or appended it to itself.
            is_new = isinstance(written, str) and written.replace(given, "").strip()
            return str(written) if is_new else given
        if isinstance(written, str):
            return written
        if written is not None:
            raise Broken(str(written), hint=tr('Write it with encoding="utf-8".'), blame=name)
        raise Broken(
            self.hand_in.unreadable[name], hint=tr("Hand in one copy, as UTF-8."), blame=name
        )

    def call(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        """Call a function or a `@tool` on copies of the arguments. A model is not copied."""
        return self._call("", name, args, keywords)

    def _call(self, lead: str, name: str, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        self.on_call(name, args, keywords)
        function, path = getattr(self.module, name), f"{self.hand_in.module}.{name}"
        if hasattr(function, "tool_call_schema"):
            args, keywords = [dict(zip(function.args, args, strict=False)) | keywords], {}
            function, path = function.invoke, f"{path}.invoke"
        code = f"{path}({self._program.arguments(args, keywords)})"
        self.note(f"{lead}print({code})", name)
        self._in_a_call = True
        try:
            result = enter(function, copied(args), copied(keywords))
        finally:
            self._in_a_call = False
        if not lead and graphs.is_compiled(result):
            from properties.compat.langgraph.watch import observe

            self._program.lines[-1] = f"{self._program.new_variable('graph', result)} = {code}"
            observe(self._note_use)
        return result

    def _note_use(
        self, graph: Any, method: str, args: Sequence[Any], keywords: dict[str, Any]
    ) -> None:
        """Note what a property itself does with a graph that `call` has given it."""
        if not self._in_a_call and (variable := self._program.variable_of(graph)):
            code = f"{variable}.{method}({self._program.arguments(args, keywords)})"
            self.note(f"print(*{code}, sep='\\n')" if method == "stream" else f"print({code})")

    @contextmanager
    def varied_data(self, name: str, entries: Mapping[Any, Any]) -> Iterator[None]:
        """Give other values to some keys of one of the module's own mappings."""
        own = getattr(self.module, name)
        path, usual = f"{self.hand_in.module}.{name}", {key: own[key] for key in entries}
        self._unusual += [
            tr("{name}[{key!r}] is {value!r}", name=name, key=key, value=value)
            for key, value in entries.items()
        ]
        if isinstance(own, MutableMapping):  # in place, for a helper module that holds it too
            self.note(f"{path}.update({entries!r})")
            own.update(entries)
        else:
            self.note(f"{path} = {{**{path}, **{entries!r}}}")
            setattr(self.module, name, {**own, **entries})
        try:
            yield
        finally:
            setattr(self.module, name, own)
            if isinstance(own, MutableMapping):
                own.update(usual)

    def call_on_state(self, name: str, state: dict[str, Any]) -> Any:
        """Call a node or router as a graph would, but far faster.

        Returns None if it cannot be called that way; only a real run can then judge it.
        """
        try:
            function = getattr(self.module, name)
            extras = {"writer": lambda _: None} if _takes_writer(function) else {}
            with _short_sleeps_skipped():
                return function(self.module.State(**deepcopy(state)), **extras)
        except Exception:
            return None

    def watch(
        self,
        name: str,
        arguments: Sequence[Any],
        keywords: dict[str, Any] | None = None,
        *,
        nodes: bool = False,
        last: str | None = None,
        vary: Sequence[Variation] = (),
        needed: bool = True,
    ) -> "tuple[Any, list[Run]]":
        """Call a function, and give its result with the graph runs that it made.

        Each of those runs is varied by all of `vary`, and a failure says so.
        """
        from properties.compat.langgraph.watch import watch

        if last:
            self.note(
                "# " + tr("The checker has {node} finish after the node beside it.", node=last)
            )
        lead = ""
        if vary:
            self._unusual += map(str, vary)
            kinds = ", ".join(sorted({type(each).__name__ for each in vary}))
            lead = f"from properties.variations import {kinds}, varied\n"
            lead += f"with varied({', '.join(map(repr, vary))}):\n    "
        with watch(nodes=nodes, last=last, vary=vary) as runs:
            try:
                result = self._call(lead, name, arguments, keywords or {})
            except AssertionError:
                if vary and runs:
                    raise Noticed from None
                raise
        if inspect.isgenerator(result):
            hint = tr("Nothing has run yet. Return list(graph.stream(...)), not the stream itself.")
            raise Broken(tr("{name} returned a generator, not a list.", name=name), hint=hint)
        hint = tr(
            "Build a graph and run it. An answer that is worked out without one does not count."
        )
        require(runs or not needed, tr("{name} ran no graph.", name=name), hint=hint)
        return result, runs

    def graph(self, builder: str, *, focus: bool = True) -> Any:
        """The compiled graph that a function builds. With `focus`, failures point to it."""
        self._focus = builder if focus else self._focus
        if builder not in self._graphs:
            self.note(f"{self.hand_in.module}.{builder}()")
            self.on_call(builder, (), {})
            graph = enter(getattr(self.module, builder), (), {})
            if not graphs.is_compiled(graph):
                hint = tr("A StateGraph is only the plan. Return builder.compile().")
                raise Broken(
                    tr("{builder}() does not return a compiled graph.", builder=builder),
                    tr("a compiled graph"),
                    tr("an object of type {type}", type=type(graph).__name__),
                    hint if hasattr(graph, "compile") else "",
                    builder,
                )
            self._program.lines.pop()
            self._graphs[builder] = graph
        return self._graphs[builder]

    def run(
        self,
        builder: str,
        input: Any,
        *,
        modes: list[str] | None = None,
        config: Any = None,
        nodes: bool = False,
        last: str | None = None,
    ) -> "Run":
        """Invoke a graph, or stream it in these `modes`."""
        from properties.compat.langgraph.watch import watch

        graph = self.graph(builder)
        if config is None and graph.checkpointer:
            config = {"configurable": {"thread_id": self.new_name()}}
        arguments = f"{input!r}, {config!r}" if config else repr(input)
        built = f"{self.hand_in.module}.{builder}()"
        with watch(nodes=nodes, last=last) as runs:
            if modes:
                self.note(f"print(*{built}.stream({arguments}, stream_mode={modes}), sep='\\n')")
                list(graph.stream(deepcopy(input), config, stream_mode=modes))
            else:
                self.note(f"print({built}.invoke({arguments}))")
                graph.invoke(deepcopy(input), config)
        return runs[0]

    def require_keys(self, builder: str, *keys: str) -> None:
        declared = graphs.state_keys(self.graph(builder))
        for key in keys:
            hint = tr(
                "Declare `{key}` in State: a write to an undeclared key is dropped in silence.",
                key=key,
            )
            require(
                key in declared,
                tr("State lacks the key {key!r}.", key=key),
                hint=hint,
                blame="State",
            )

    def reducer(self, builder: str, key: str, reducer: str) -> Callable[[Any, Any], Any]:
        """The reducer in force for a key. `reducer` is the one that the lab asks for."""
        self.require_keys(builder, key)
        attached = graphs.reducers(self.graph(builder))
        hint = tr(
            "Defining a reducer is not enough, nor is merging or trimming in a node. Attach it in "
            "State, outermost: `{key}: Annotated[..., {reducer}]`.",
            key=key,
            reducer=reducer,
        )
        require(
            key in attached,
            tr("The key {key!r} has no reducer.", key=key),
            hint=hint,
            blame=f"State.{key}",
        )
        return attached[key]


def enter(function: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """In a traceback, what lies below this frame is the learner's."""
    return function(*args, **keywords)


@functools.cache
def _takes_writer(function: Callable[..., Any]) -> bool:
    return "writer" in inspect.signature(function).parameters


@contextmanager
def _short_sleeps_skipped() -> Iterator[None]:
    """A node may nap to show which finishes first. Hundreds of inputs need not wait for that."""
    sleep = time.sleep

    def long_sleep(seconds: Any, /) -> None:
        if seconds > _NAP_SECONDS:
            sleep(seconds)

    time.sleep = long_sleep
    try:
        yield
    finally:
        if time.sleep is long_sleep:  # otherwise the node has patched it, which has to be seen
            time.sleep = sleep
