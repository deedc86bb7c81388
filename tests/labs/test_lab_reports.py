import json

import pytest

from labs.reports import LABS, write_reports

REPORTED = ("state", "stream", "approve")
STREAM_ORDERS = (
    ["split", "actions", "keypoints", "compose"],
    ["split", "keypoints", "actions", "compose"],
)


@pytest.fixture(scope="module")
def regenerated(tmp_path_factory):
    root = tmp_path_factory.mktemp("labs")
    for lab in REPORTED:
        (root / lab).mkdir()
    write_reports(root)
    return root


@pytest.mark.parametrize("lab", REPORTED)
def test_the_committed_report_is_what_the_graph_gives(regenerated, lab):
    committed, fresh = (
        json.loads((root / lab / f"{lab}_report.json").read_text(encoding="utf-8"))
        for root in (LABS, regenerated)
    )
    if lab == "stream":
        assert committed.pop("stream_order") in STREAM_ORDERS
        assert fresh.pop("stream_order") in STREAM_ORDERS
    assert committed == fresh
