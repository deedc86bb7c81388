"""Findings as the source of a pytest file, with one test that replays each."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult, Finding
from properties.reports import views

_HEAD = '''\
"""Findings of graphlaws. Each test replays one case, and passes once the graph is fixed."""

from pathlib import Path

from properties import assert_mended

PROJECT = Path(__file__).resolve().parent{way}
'''
_WIDTH = 88


def render(chosen: Sequence[tuple[AuditResult, Finding]], way: Path) -> str:
    """`way` leads from the folder of the file to that in which the audit ran."""
    ups = way.parts.count("..")
    steps = ".parent" * ups + "".join(f" / {part!r}" for part in way.parts[ups:])
    names: list[str] = []
    tests = []
    for result, finding in chosen:
        words = "_".join(filter(None, [finding.law, finding.node or finding.key]))
        stem = name = re.sub("[^0-9a-z]+", "_", f"test_{words}".lower()).strip("_")
        while name in names:
            name = f"{stem}_{len(names) + 1}{name.removeprefix(stem)}"
        names.append(name)
        tests.append(_test(name, result, finding))
    return "\n\n".join([_HEAD.format(way=steps), *tests])


def _test(name: str, result: AuditResult, finding: Finding) -> str:
    kept = {key: getattr(finding, key) for key in ("id", "law", "severity", "node", "key")}
    # The case may break the same law in a second way, which is another test's business.
    laws = (finding.law, *finding.also)
    others = [f.id for f in result.findings if f.law in laws and f.id != finding.id]
    kept |= {"also": list(finding.also), "others": others, "case": finding.case}
    usual = Options().recorded()
    options = {
        key: value
        for key, value in result.options.items()
        if key in usual.keys() - {"fail_on"} and value not in (usual[key], [])
    }
    arguments = [
        _literal(result.graph, 8),
        _literal({key: value for key, value in kept.items() if value}, 8),
        "folder=PROJECT",
        *(f"{key}={_literal(value, 8)}" for key, value in options.items()),
    ]
    told = "".join(f"    # {row}\n" for row in views.wrapped(finding.message, _WIDTH - 6))
    listed = "".join(f"        {each},\n" for each in arguments)
    return f"def {name}():\n{told}    assert_mended(\n{listed}    )\n"


def _literal(value: Any, indent: int) -> str:
    if isinstance(value, str):
        plain = repr(value)
        return f'"{plain[1:-1]}"' if '"' not in value and "'" not in value else plain
    if not isinstance(value, dict | list):
        return repr(value)
    if isinstance(value, dict):
        rows = [f"{_literal(key, 0)}: {_literal(item, indent + 4)}" for key, item in value.items()]
    else:
        rows = [_literal(item, indent + 4) for item in value]
    first, last = "{}" if isinstance(value, dict) else "[]"
    if "\n" not in (flat := ", ".join(rows)) and indent + len(flat) < _WIDTH - 24:
        return f"{first}{flat}{last}"
    body = "".join(f"{' ' * (indent + 4)}{row},\n" for row in rows)
    return f"{first}\n{body}{' ' * indent}{last}"
