"""The code blocks of the manual, so that tests run what readers copy."""

import re
import subprocess

from tests.support import ROOT


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [code for tag, code in fenced if tag == language]


def bash(script, folder, **options):
    ran = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, **options)
    assert ran.returncode == 0, (ran.stdout + ran.stderr).decode()
    return ran.stdout.decode()


def write_retry_lab(folder):
    lab, solution = blocks("adding-a-lab.md", "python")[:2]
    (folder / "solutions").mkdir(parents=True)
    (folder / "retry_lab.py").write_text(lab, "utf-8")
    (folder / "solutions" / "right.py").write_text(solution, "utf-8")
