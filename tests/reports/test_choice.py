import subprocess
import sys
from pathlib import Path

import pytest

from properties.cli.output import format_for
from properties.errors import UsageError
from properties.reports.grades import FORMATS, render
from tests.reports import samples

pytestmark = pytest.mark.any_langgraph


@pytest.mark.parametrize(
    ("name", "expected"),
    [("results.json", "json"), ("a.XML", "junit"), ("a.b.csv", "csv"), ("a.htm", "html")],
)
def test_the_extension_gives_the_format(name, expected):
    assert format_for(Path(name), FORMATS) == expected


def test_an_unknown_extension_or_format_names_the_fix():
    with pytest.raises(UsageError, match=r"marks\.xlsx.*\.csv.*--format"):
        format_for(Path("marks.xlsx"), FORMATS)
    with pytest.raises(UsageError, match="gradescope"):
        render(samples.report(), "explain")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("others", [(), (samples.right(),)], ids=["alone", "in a class"])
def test_no_format_carries_what_a_terminal_would_obey(name, others):
    document = render(samples.report(samples.hostile(), *others), name)
    assert "한글".encode() in document.encode()
    assert not {"\x1b", "\x00", "\u202e"} & set(document)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "gradescope"])
def test_an_interrupted_run_says_so_even_with_no_results(name):
    stopped = render(samples.report(interrupted=True), name)
    assert "Interrupted" in stopped or '"interrupted": true' in stopped
    assert "Interrupted" not in render(samples.report(), name)


def test_uploads_and_formats_import_no_heavy_library():
    code = (
        "import sys, properties.grading.uploads\n"
        + "".join(f"import properties.reports.grades.{name}\n" for name in FORMATS)
        + "print([name for name in ('langgraph', 'hypothesis') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
