import io
import random
import stat
import zipfile
from pathlib import Path

import pytest

from properties.grading.uploads import archives, limits
from tests.grading.uploads.shelf import find, found, held, write, zipped

pytestmark = pytest.mark.any_langgraph

GOOD = zipped({"state.py": "code"})


def encrypted():
    data = bytearray(GOOD)
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def with_link():
    info = zipfile.ZipInfo("state.py")
    info.external_attr = stat.S_IFLNK << 16
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(info, "../s2/state.py")
    return buffer.getvalue()


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)}) if depth > 1 else GOOD


def problems_in_a_class(bad, name="s1.zip"):
    """The bad upload's problem in a folder and in a zip. Its classmate must come through."""
    files = {name: bad, "s2.zip": GOOD}
    write("c", files)
    write(".", {"c.zip": zipped(files)})
    bad_on_disk, good_on_disk, bad_in_zip, good_in_zip = find("c", "c.zip")
    assert held(good_on_disk) == held(good_in_zip) == {"state.py": "code"}
    return [bad_on_disk.problem, bad_in_zip.problem]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: GOOD[:-30], "cut short"),
        (lambda: b"", "not a zip"),
        (encrypted, "password"),
        (with_link, "is a link"),
        (lambda: zipped({"state.py": "code"}, 0).replace(b"code", b"cide"), "CRC"),
        (lambda: zipped({"in.zip": GOOD}, 0).replace(GOOD, GOOD[::-1]), "CRC"),
        (lambda: zipped({"state.py": bytes(11 * limits.MIB)}), "limit of 10 MiB"),
        (lambda: zipped({"in.zip": bytes(11 * limits.MIB)}), "limit of 10 MiB"),
        (lambda: nested(6), "limit of 5 zips"),
    ],
)
def test_a_bad_zip_is_explained_and_spares_the_class(make, cause):
    assert all(cause in problem for problem in problems_in_a_class(make()))
    assert sum(path.stat().st_size for path in Path("scratch").glob("*/*")) < limits.MIB


def test_another_kind_of_archive_is_named():
    assert all("Hand in a zip" in problem for problem in problems_in_a_class(b"7z", "s1.7z"))


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("ZIP_ENTRIES", 5, "5 entries"), ("INNER_ZIPS", 2, "2 zips"), ("INNER_ZIP_BYTES", 900, "MiB")],
)
def test_a_zip_shares_its_limits_with_those_inside_it(monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    many = zipped({"a.zip": zipped({f"{number}.zip": GOOD for number in range(4)}, 0)})
    assert all(cause in problem for problem in problems_in_a_class(many))


def test_a_zipped_environment_does_not_count_against_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "ZIP_ENTRIES", 5)
    junk = [f"w/{folder}/{number}.py" for folder in (".venv", "e/bin") for number in range(20)]
    write("c", {"s1.zip": zipped(["w/state.py", "w/e/pyvenv.cfg", *junk])})
    assert list(find("c")[0].files) == ["state.py"]


def test_a_zip_may_be_larger_than_a_file():
    big = zipped({"state.py": "code", "video.mp4": bytes(11 * limits.MIB)}, zipfile.ZIP_STORED)
    write(".", {"download": big, "c/s1.zip": big})
    assert [held(upload) for upload in find("download", "c")] == [{"state.py": "code"}] * 2


def test_zips_in_zips_and_a_zip_with_no_extension():
    write(".", {"a.ZIP": nested(5), "download": GOOD})
    assert [held(upload) for upload in find("a.ZIP", "download")] == [{"state.py": "code"}] * 2


@pytest.mark.parametrize("encoding", ["cp949", "utf-8"])
def test_korean_entry_names_with_no_mark_of_their_encoding(encoding):
    raw = "김똠".encode(encoding)
    data = zipped(["X" * len(raw) + "\\state.py"]).replace(b"X" * len(raw), raw)
    write(".", {"a.zip": data})
    (upload,) = find("a.zip")
    assert (upload.submission, upload.problem) == ("a.zip/김똠", None)


def test_no_entry_leads_out_and_every_name_can_be_written(tmp_path):
    odd = ["../../out.py", f"{tmp_path}/abs.py", "C:\\win.py", "a", "a/b.py", "A/B.py", "x" * 300]
    write("c", {"s1.zip": zipped(["../state.py", "state.py/in.py", *odd])})
    before = Path("c/s1.zip").read_bytes()
    (upload,) = find("c")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c", "scratch"]
    assert [path.read_bytes() for path in Path("c").iterdir()] == [before]
    write("copy", held(upload))
    assert sum(path.is_file() for path in Path("copy").rglob("*")) == len(upload.files) == 5


def test_damage_anywhere_in_a_zip_never_raises_or_gives_other_bytes():
    whole = zipped({"한/state.py": "code", "한/helper.py": "help", "in.zip": GOOD})
    chance = random.Random(0)
    for number in range(300):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        write("c", {f"s{number}.zip": bytes(data)})
    uploads = find("c")
    assert len({upload.submission.split("/")[1] for upload in uploads}) == 300
    assert all(upload.problem or held(upload)["state.py"] == "code" for upload in uploads)


def test_a_zip_that_goes_missing_midway_costs_only_itself(monkeypatch):
    write("c", {"s1.zip": GOOD, "s2.zip": GOOD})
    fetch = archives.Archives.fetch

    def fetch_late(self, files):
        Path("c/s1.zip").unlink(missing_ok=True)
        return fetch(self, files)

    monkeypatch.setattr(archives.Archives, "fetch", fetch_late)
    first, second = find("c")
    assert "cannot be unpacked" in first.problem
    assert second.problem is None


def test_a_class_zip_is_not_opened_again_for_each_learner(monkeypatch):
    opened = []
    monkeypatch.setattr(
        archives, "ZipFile", lambda path: opened.append(path.name) or zipfile.ZipFile(path)
    )
    files = {f"s{n}.zip": GOOD for n in range(20)} | {f"t{n}/state.py": "" for n in range(20)}
    write(".", {"c.zip": zipped(files)})
    assert len(found("c.zip")) == 40
    assert opened.count("c.zip") == 2
