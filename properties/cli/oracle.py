"""`graphlaws oracle` and `graphlaws vectors`. Neither imports LangGraph."""

import inspect
import io
import json
import random
import sys
from typing import Annotated, Any

import typer

from properties import oracles
from properties.cli.streams import complain, write_utf8
from properties.errors import UsageError

_Lab = Annotated[str, typer.Argument(metavar="LAB", help="state, stream, approve or resume.")]
_Catalog = Annotated[
    str | None, typer.Option(metavar="JSON", help="The learner's CATALOG, as a JSON object.")
]
_Risky = Annotated[
    list[str] | None,
    typer.Option(metavar="WORD", help="A word of the learner's RISKY. Can be repeated."),
]


def oracle(
    lab: _Lab,
    function: Annotated[str | None, typer.Argument(help="Left out: list the functions.")] = None,
    args_json: Annotated[
        str | None, typer.Argument(help="The arguments by name. Left out: each line of stdin.")
    ] = None,
    catalog: _Catalog = None,
    risky: _Risky = None,
) -> None:
    """Print the expected result of one of a lab's functions, as JSON."""
    if function is None:
        for name, offered in oracles.functions(lab).items():
            parameters = inspect.signature(offered).parameters.values()
            own = ", ".join(each.name for each in parameters if each.kind != each.KEYWORD_ONLY)
            print(f"{name}({own})\n    {offered.__doc__}")
        return
    oracles.find(lab, function)
    options = _options(catalog, risky)
    if args_json is not None:
        _emit(oracles.answer(lab, function, _arguments(args_json), **options)[0])
    elif not _answer_stdin(lab, function, options):
        raise typer.Exit(2)


def vectors(
    lab: _Lab,
    count: Annotated[int, typer.Option(min=0, help="How many lines to print.")] = 100,
    seed: Annotated[int | None, typer.Option(help="Left out: drawn and printed.")] = None,
    catalog: _Catalog = None,
    risky: _Risky = None,
) -> None:
    """Print generated arguments with their expected results, as JSON Lines."""
    from properties.vectors import oracle_vectors

    oracles.functions(lab)
    if seed is None:
        seed = random.randrange(10**6)
        print(f"seed {seed}", file=sys.stderr)
    for vector in oracle_vectors(lab, count=count, seed=seed, **_options(catalog, risky)):
        _emit(vector)


def _answer_stdin(lab: str, function: str, options: dict[str, Any]) -> bool:
    """One line out for each line in, so that a bad line does not shift the answers after it."""
    all_answered = True
    wide = io.BufferedReader(sys.stdin.buffer)  # type: ignore[type-var]
    encoding = "utf-16" if wide.peek(1)[:1] in (b"\xff", b"\xfe") else "utf-8-sig"
    for number, line in enumerate(io.TextIOWrapper(wide, encoding, "surrogateescape"), start=1):
        try:
            if line.strip():
                _emit(oracles.answer(lab, function, _arguments(line), **options)[0])
        except UsageError as error:
            all_answered = False
            complain(f"line {number}: {error}")
            _emit({"error": str(error)})
    return all_answered


def _options(catalog: str | None, risky: list[str] | None) -> dict[str, Any]:
    items = None if catalog is None else _parse(catalog, "--catalog")
    if catalog is not None and not (isinstance(items, dict) and items):
        raise UsageError('--catalog takes an object of names and counts, such as {"apple": 3}.')
    return {"catalog": items, "risky": risky or None}


def _arguments(text: str) -> dict[str, Any]:
    arguments = _parse(text, "ARGS_JSON")
    if isinstance(arguments, list) and all(isinstance(each, dict) for each in arguments):
        return {"actions": arguments}
    if not isinstance(arguments, dict):
        raise UsageError("ARGS_JSON must be an object with the function's parameter names.")
    return arguments


def _parse(text: str, what: str) -> Any:
    try:
        text.encode()
        return json.loads(text)
    except UnicodeError:
        raise UsageError(f"{what} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{what} is not valid JSON: {error}") from None


def _emit(value: Any) -> None:
    write_utf8(json.dumps(value, ensure_ascii=False) + "\n")
