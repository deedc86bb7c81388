"""The files that a learner starts from. They hold no answer."""

import codecs
import os
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from properties.authoring.lab import Lab
from properties.errors import UsageError
from properties.language import Language, current, speaking, tr

_UNWRITTEN = "    raise NotImplementedError"
_IMPORTS = {
    "(TypedDict)": "from typing import TypedDict",
    "@tool": "from langchain_core.tools import tool",
}


def write(lab: Lab, folder: Path) -> dict[Path, bool]:
    """Whether each file was written. One that exists is left as it is."""
    written = {}
    for name, text in _files(lab).items():
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            written[path] = not os.path.lexists(path)
            if written[path]:
                with path.open("x", encoding="utf-8", newline="\n") as file:
                    file.write(text)
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return written


def is_untouched(labs: Iterable[Lab], name: str, data: bytes) -> bool:
    """Whether a file is still as one of the labs' starters has it, in any language."""
    plain = data.removeprefix(codecs.BOM_UTF8).split()
    for lab in labs:
        for language in get_args(Language):
            with speaking(language):
                if name in lab.files and _files(lab)[name].encode().split() == plain:
                    return True
    return False


def _files(lab: Lab) -> dict[str, str]:
    """Each file's text by its name. What the lab gives itself replaces what is generated."""
    module, *documents = lab.files
    generated = {module: _module(lab), _page_name(lab): _page(lab)}
    for name in documents:
        headings = dict.fromkeys(each for step in lab.steps for each in step.headings.get(name, ()))
        sections = (f"## {heading}\n\n<!-- {tr('Write here.')} -->\n" for heading in headings)
        generated[name] = "\n".join(sections)
    return {**generated, **lab.starter, **lab.translated_starter.get(current(), {})}


def _page_name(lab: Lab) -> str:
    return f"{lab.id}_steps.md"


def _module(lab: Lab) -> str:
    summary = tr("Lab {lab}. {page} says what each step demands.", lab=lab.id, page=_page_name(lab))
    parts, left = [f'"""{summary}"""'], lab.names
    for step in lab.steps:
        stubs = [_stub(lab, name, left.pop(name)) for name in step.names if name in left]
        if stubs:
            parts.append(f"# {' '.join(step.heading.split())}\n{stubs[0]}")
            parts += stubs[1:]
    for use, line in _IMPORTS.items():
        if any(use in part for part in parts[1:]):
            parts[0] += f"\n\n{line}"
    return "\n\n\n".join(parts) + "\n"


def _stub(lab: Lab, name: str, parameters: str) -> str:
    """With no parameters given, the way that a name is written tells what it is."""
    if name in lab.stubs:
        return lab.stubs[name]
    if parameters:
        return f"def {name}{parameters}:\n{_UNWRITTEN}"
    if name.isupper():
        return f"{name} = ..."
    if name[0].isupper():
        return f"class {name}(TypedDict):\n    pass"
    oracle = lab.oracles.get(name)
    known = [each.name for each in oracle.parameters] if oracle else ["*args"]
    builds = oracle is not None and oracle.call == "graph"
    return _stub(lab, name, "()" if builds else f"({', '.join(known)})")


def _page(lab: Lab) -> str:
    title = tr("Lab {lab}: {title}", lab=lab.id, title=tr(lab.title))
    lines = [f"# {title}", "", tr("Hand in {files}.", files=", ".join(lab.files))]
    for step in lab.steps:
        needed = [*(name + lab.names[name] for name in step.names), *step.files]
        lines += ["", f"## {step.heading}", ""]
        if needed:
            lines += [tr("Needs {names}.", names=", ".join(f"`{name}`" for name in needed)), ""]
        lines += [f"- {' '.join(tr(prop.title).split())}" for prop in step.properties]
    return "\n".join([*lines, "", tr("All else is open: it is your choice."), ""])
