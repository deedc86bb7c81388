"""What each release offered is still offered. Additions are allowed.

A release's api.json is what `offered()` gave at that release, and is never renewed.
"""

import dataclasses
import inspect
import json
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest
import typer.main

import properties
from properties import authoring, strategies, variations
from properties.audit.laws import LAWS
from properties.audit.rules import history
from properties.cli.commands import app
from properties.grading.registry import LABS

pytestmark = pytest.mark.any_langgraph

# Each has its upgrade step in the changelog.
REMOVED = ("properties.audit_graph, jobs:",)


def parameters(value):
    """Each parameter, with the ways in which a caller may pass it."""
    listed = inspect.signature(value).parameters.values() if inspect.isfunction(value) else ()
    for place, each in enumerate(listed, 1):
        ways = {
            f"in place {place}": each.kind <= each.VAR_POSITIONAL,
            "by name": each.kind >= each.KEYWORD_ONLY or each.kind == each.POSITIONAL_OR_KEYWORD,
            "left out": each.default is not each.empty or str(each).startswith("*"),
        }
        yield each.name, [way for way, holds in ways.items() if holds]


def members():
    """Of the classes that the manual describes."""
    described = {
        authoring.Lab: "__init__ step oracle",
        authoring.Step: "property sections",
        authoring.Submission: "call constant text watch run graph varied_data",
        properties.StandInModel: "__init__",
    }
    for kind, names in described.items():
        for name in names.split():
            yield f"{kind.__name__}.{name}", dict(parameters(getattr(kind, name)))
    for kind in (history.History, history.Turn, history.Effect, history.ModelCall):
        names = {*dir(kind), *(each.name for each in dataclasses.fields(kind))}
        yield kind.__name__, {"members": sorted(each for each in names if each[0] != "_")}


def choices(hint):
    """From the annotation, since where typer keeps them depends on its version."""
    if get_origin(hint) is Literal:
        return get_args(hint)
    return [choice for inner in get_args(hint) for choice in choices(inner)]


def flags(command):
    declared = inspect.signature(command.callback, eval_str=True).parameters
    hints = {name: each.annotation for name, each in declared.items()}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        ways = {
            "alone" if getattr(each, "is_flag", False) else "with a value": True,
            "repeated": each.multiple or each.nargs == -1,
            "left out": not each.required,
            **{f"as {choice}": True for choice in choices(hints.get(each.name))},
        }
        for name in [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts:
            yield name, [way for way, holds in ways.items() if holds]


def offered():
    root = typer.main.get_command(app)
    ids = (each.id for lab in LABS.values() for step in lab.steps for each in step.properties)
    return {
        **{
            f"{module.__name__}.{name}": dict(parameters(getattr(module, name)))
            for module in (properties, strategies, variations, authoring)
            for name in module.__all__
        },
        **dict(members()),
        "graphlaws": dict(flags(root)),
        **{f"graphlaws {name}": dict(flags(command)) for name, command in root.commands.items()},
        "ids": {
            "labs": sorted(LABS),
            "properties": sorted(ids),
            "laws": sorted(law.id for law in LAWS),
        },
    }


def breaks(then, now):
    for owner, members in then.items():
        if owner not in now:
            yield f"{owner} is gone"
            continue
        for name, ways in members.items():
            kept = now[owner].get(name, ())
            yield from (f"{owner}, {name}: lost {way!r}" for way in ways if way not in kept)
        for name, ways in now[owner].items():
            if name not in members and "left out" not in ways:
                yield f"{owner} now demands {name}"


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_release_is_still_offered(release):
    then = json.loads((Path(__file__).parent / release / "api.json").read_text("utf-8"))
    assert [lost for lost in breaks(then, offered()) if not lost.startswith(REMOVED)] == []


@pytest.mark.parametrize(
    ("later", "fits"),
    [
        (lambda a, b=1, c=2, *, d=3: None, True),
        (lambda a=0, b=1, **more: None, True),
        (lambda a: None, False),
        (lambda a, b: None, False),
        (lambda a, *, b=1: None, False),
        (lambda a, c=2, b=1: None, False),
        (lambda a, /, b=1: None, False),
        (lambda a, b=1, *, c: None, False),
    ],
)
def test_only_additions_fit(later, fits):
    then, now = ({"f": dict(parameters(each))} for each in (lambda a, b=1: None, later))
    assert any(breaks(then, now)) != fits
