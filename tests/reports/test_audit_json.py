"""The JSON report of an audit."""

import json

from properties.reports import audit_json
from tests.audit.support import chain, keys, quick


def test_finished_runs_are_written_once_and_read_back(tmp_path):
    result = quick(chain(keys(size=int), lambda state: {"typo": 1}), examples=2, turns=1)
    (report := tmp_path / "audit.json").write_text(audit_json.render([result], "warning"), "utf-8")
    [written] = json.loads(report.read_text("utf-8"))["results"]
    assert "completed" not in written and written["finished"] == result.finished > 0
    assert audit_json.read_cases(report)[0][0].finished == result.finished
