"""Known findings fail nothing, new ones do, and mended ones stay mended."""

import json
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from properties import UsageError, assert_sound, audit_graph, replay, rule
from properties.reports import audits, locking
from properties.reports.baselines import Baseline
from tests.audit.support import chain, in_this_process, keys, searching

pytestmark = pytest.mark.any_langgraph

RARE = {"code": "7c1f"}


@pytest.fixture(autouse=True)
def short_searches():
    with in_this_process(), searching(shrinking=True):
        yield


def quick(graph, **options):
    return audit_graph(graph, **{"seed": 0, "examples": 2, "turns": 1, **options})


def shop(*slips, **annotations):
    """Each slip is a key that the state lacks. No search comes upon the input for "rare"."""

    def check(state):
        is_rare = sum(map(ord, str(state.get("code")))) == 305 and str(state["code"])[1:2] == "c"
        update = {"old": 1, "new": 1, "other": 1, "rare": is_rare}
        return {key: value for key, value in update.items() if value and key in slips}

    return chain(keys(**annotations or {"code": str}), check)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "known" / "baseline.json"


def standings(result):
    return [each.status for each in result.baseline]


def entries(file):
    [listed] = json.loads(file.read_text("utf-8"))["graphs"].values()
    return listed


def test_a_known_finding_is_listed_whatever_the_seed_and_a_new_one_fails(file):
    assert quick(shop("old"), baseline=file, update_baseline=True).passed()
    for seed in (1, 2):
        result = assert_sound(shop("old"), baseline=file, seed=seed, examples=4)
        assert [(each.key, each.known) for each in result.findings] == [("old", True)]
    assert "known     keys-declared: Node 'n0'" in audits.render("text", [result], "warning")
    junit = ElementTree.fromstring(audits.render("junit", [result], "warning"))
    assert junit.get("failures") == "0"
    assert "Known: " in junit.find(".//*[@name='keys-declared']/skipped").get("message")
    worse = quick(shop("old", "new"), baseline=file)
    assert [each.key for each in worse.failures()] == ["new"]
    assert not replay(worse, shop("old", "new")).passed()
    assert replay(worse, shop("old")).passed()


def test_a_rare_finding_is_mended_and_is_found_at_once_when_it_returns(file):
    assert quick(shop("rare")).passed()
    quick(shop("rare"), inputs=[RARE], baseline=file, update_baseline=True)
    assert standings(quick(shop("rare"), baseline=file)) == ["known"]
    mended = quick(shop(), baseline=file, update_baseline=True)
    assert mended.passed() and standings(mended) == ["mended"]
    assert "mended    keys-declared" in audits.render("text", [mended], "warning")
    assert standings(quick(shop(), baseline=file)) == []
    back = quick(shop("rare"), baseline=file)
    assert standings(back) == ["returned"]
    assert [each.input for each in back.failures()] == [RARE]


def test_an_update_changes_only_what_is_new_and_keeps_the_teams_words(file):
    quick(shop("old"), baseline=file, update_baseline=True)
    text = file.read_text("utf-8").replace('"why": ""', '"why": "환불 team"')
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    quick(shop("old"), inputs=[RARE], seed=5, baseline=file, update_baseline=True)
    assert file.read_text("utf-8") == text
    assert json.loads(text)["format"] == 1 and ".py" not in text
    [old] = entries(file)
    quick(shop("old", "new"), baseline=file, update_baseline=True)
    assert old in entries(file) and len(entries(file)) == 2


def test_a_case_that_no_longer_fits_is_not_called_mended(file):
    quick(shop("old"), baseline=file, update_baseline=True)
    assert standings(quick(shop(name=str), baseline=file)) == ["unfit"]
    quick(shop("old", name=str), baseline=file, update_baseline=True)
    assert list(entries(file)[0]["case"]["decisions"]["turn 0/input"]) == ["name"]
    renamed = quick(shop("other", name=str), baseline=file)
    assert standings(renamed) == ["changed"] and not renamed.passed()
    quick(shop(), baseline=file, update_baseline=True)
    assert json.loads(file.read_text())["graphs"] == {}


def test_an_audit_that_did_not_look_forgets_nothing(file):
    quick(shop("old"), baseline=file, update_baseline=True)
    before = file.read_bytes()
    assert quick(shop(), ignore=["keys-declared"], baseline=file, update_baseline=True).passed()
    crashing = quick(chain(keys(code=str), lambda _: 1 / 0), baseline=file, update_baseline=True)
    assert crashing.verdict == "inconclusive"
    assert file.read_bytes() == before


def test_a_finding_that_has_become_graver_is_new(file):
    quick(shop("old"), baseline=file, update_baseline=True)
    file.write_text(file.read_text().replace('"fault"', '"warning"'))
    result = quick(shop("old"), baseline=file)
    assert standings(result) == ["worse"] and not result.passed()


def test_each_graph_has_its_own_entries(file):
    for name in ("old", "new"):
        quick(shop(name), name=name, baseline=file, update_baseline=True)
    assert quick(shop("old"), name="old", baseline=file).passed()
    assert not quick(shop("old"), name="new", baseline=file).passed()
    with pytest.raises(UsageError, match="several graphs"):
        quick(shop("old"), baseline=file)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{", "not valid JSON"),
        ('{"format": 2}', "has format 2. Upgrade"),
        ('{"format": 1, "results": []}', "not a baseline: at graphs"),
        ('{"format": 1, "graphs": {"g": [{"id": "x", "status": "ok"}]}}', "at graphs.g.0.status"),
        ("{\n<<<<<<< HEAD\n", "merge conflict"),
    ],
)
def test_a_file_that_is_no_baseline_is_refused_and_kept(tmp_path, text, complaint):
    (file := tmp_path / "other.json").write_text(text)
    with pytest.raises(UsageError, match=complaint):
        quick(shop("old"), baseline=file, update_baseline=True)
    assert file.read_text() == text


@rule
def heavy_parcels_go_by_freight(history):
    """A parcel of 30 kg or more goes by freight."""
    result = history.turns[-1].result
    assert result["freight"] or result["kg"] < 30


def depot(by_freight):
    return chain(
        keys(kg=int, freight=bool),
        lambda state: {"freight": by_freight(state["kg"])},
        inputs=keys(kg=int),
    )


def ruled(by_freight, file, **options):
    options = {"examples": 40, "rules": [heavy_parcels_go_by_freight], **options}
    return quick(depot(by_freight), baseline=file, **options)


@pytest.mark.parametrize(
    ("later", "standing"),
    [(lambda kg: 30 <= kg <= 900, "mended"), (lambda kg: 60 < kg <= 900, "known")],
    ids=["the accepted bug is fixed", "the accepted bug is still there"],
)
def test_an_accepted_violation_of_a_rule_hides_no_later_bug(file, later, standing):
    ruled(lambda kg: kg > 60, file, update_baseline=True)
    for seed in (1, 2):
        assert ruled(lambda kg: kg > 60, file, seed=seed).passed()
    result = ruled(later, file, seed=3)
    [finding] = result.failures()
    assert finding.input["kg"] > 900 and standings(result) == [standing]
    assert "passing" not in audits.render("json", [result], "warning")
    assert ruled(later, file, update_baseline=True).passed() and ruled(later, file).passed()


def test_an_entry_with_no_passing_cases_stays_known_and_gains_some_once(file):
    ruled(lambda kg: kg > 60, file, update_baseline=True)
    document = json.loads(file.read_text("utf-8"))
    del document["graphs"]["graph"][0]["passing"]
    file.write_text(json.dumps(document), "utf-8")
    assert ruled(lambda kg: kg > 60, file, seed=1).passed()
    ruled(lambda kg: kg > 60, file, update_baseline=True, inputs=[{"kg": 7654321}])
    text = file.read_text("utf-8")
    assert entries(file)[0]["passing"] and "7654321" not in text
    ruled(lambda kg: kg > 60, file, update_baseline=True, seed=2)
    assert file.read_text("utf-8") == text


def test_updates_at_the_same_time_keep_every_graphs_entries(file):
    result, names = quick(shop("old")), [f"graph {number}" for number in range(8)]
    baselines = [Baseline.read(file, updating=True) for _ in names]
    for baseline, name in zip(baselines, names, strict=True):
        baseline.update(name, result)
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(Baseline.write, baselines))
    assert list(json.loads(file.read_text("utf-8"))["graphs"]) == names
    assert list(file.parent.iterdir()) == [file]


def test_the_lock_of_a_process_that_died_is_taken_over(file, monkeypatch):
    monkeypatch.setattr(locking, "_STALE_SECONDS", 0.05)
    file.with_name(f".{file.name}.lock").mkdir(parents=True)
    quick(shop("old"), baseline=file, update_baseline=True)
    assert list(file.parent.iterdir()) == [file]
