"""The texts that need translating. `python -m tests.catalogue` updates and compiles the catalogue.

After a text has changed: run that, write the missing entries in the .po file, and run it again.
"""

import ast
import io
from pathlib import Path

import jinja2
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

import properties
from properties.grading.registry import LABS
from properties.language import CATALOGUES, DOMAIN
from properties.reports.grades.explain import WORDS

PACKAGE = Path(properties.__file__).parent
SOURCE = CATALOGUES / "ko" / "LC_MESSAGES" / f"{DOMAIN}.po"
COMPILED = SOURCE.with_suffix(".mo")


def texts():
    """Each text as (context, id). The id of a text with a plural is the pair of its forms."""
    found = [*_in_labs(), *((None, word) for word in WORDS)]
    for path in sorted(PACKAGE.rglob("*.py")):
        if "properties.language" in (source := path.read_text("utf-8")):
            found += _in_python(source)
    for path in sorted(PACKAGE.glob("reports/grades/*.jinja")):
        found += _in_template(path.read_text("utf-8"))
    return list(dict.fromkeys(found))


def _in_labs():
    for lab in LABS.values():
        yield from ((None, text) for text in (lab.title, *lab.error_hints.values()))
        for step in lab.steps:
            yield None, step.title
            for prop in step.properties:
                yield from ((None, prop.title), (None, prop.hint))


def _in_python(source):
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: call.lineno):
        literals = [part.value for part in call.args if isinstance(part, ast.Constant)]
        match getattr(call.func, "id", None), literals:
            case (("tr" | "translatable"), [text]):
                yield None, text
            case "tr_plural", [singular, plural]:
                yield None, (singular, plural)
            case "tr_case", [case, text]:
                yield case, text


def _in_template(source):
    for call in jinja2.Environment().parse(source).find_all(jinja2.nodes.Call):
        if getattr(call.node, "name", "") == "tr" and isinstance(call.args[0], jinja2.nodes.Const):
            yield None, call.args[0].value


def read():
    with SOURCE.open("rb") as file:
        return read_po(file)


def compiled(catalog):
    buffer = io.BytesIO()
    write_mo(buffer, catalog)
    return buffer.getvalue()


def update():
    catalog, wanted = read(), Catalog()
    for context, id in texts():
        wanted.add(id, context=context)
    catalog.update(wanted, no_fuzzy_matching=True, update_creation_date=False)
    with SOURCE.open("wb") as file:
        write_po(file, catalog, width=None, ignore_obsolete=True)
    COMPILED.write_bytes(compiled(read()))


if __name__ == "__main__":
    update()
