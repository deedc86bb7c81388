"""JSON is Unicode, and a file in another encoding is refused rather than guessed at."""

import pytest

from properties import UsageError
from properties.audit.rules.rule import in_file
from properties.audit.targets import real_inputs

pytestmark = pytest.mark.any_langgraph
INPUTS = '{"text": "fine"}\r\n{"text": "don’t"}\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_inputs_may_be_any_unicode(tmp_path, encoding):
    (path := tmp_path / "inputs.jsonl").write_bytes(INPUTS.encode(encoding))
    assert real_inputs.read(path)[0] == [{"text": "fine"}, {"text": "don’t"}]


def test_inputs_in_a_windows_code_page_are_refused_with_the_line(tmp_path):
    (path := tmp_path / "inputs.jsonl").write_bytes(INPUTS.encode("cp1252"))
    with pytest.raises(UsageError, match=r"is not UTF-8 \(byte 0x92 in line 2\)"):
        real_inputs.read(path)


def test_rules_are_decoded_as_python_decodes_them(tmp_path):
    code = 'from properties import rule\n@rule\ndef kind(history):\n    "It doesn’t swear."\n'
    (path := tmp_path / "rules.py").write_bytes(f"# coding: cp1252\n{code}".encode("cp1252"))
    assert in_file(path)[0].function.__doc__ == "It doesn’t swear."
    path.write_bytes(code.encode("cp1252"))
    with pytest.raises(UsageError, match=r"Python cannot decode .*0x92"):
        in_file(path)
