"""Pieces of work in forks: their order, their number, and their end."""

import contextlib
import multiprocessing
import os
import threading

import psutil
import pytest

from properties.isolation import forks

pytestmark = [
    pytest.mark.skipif(not forks.are_possible(), reason="needs forks, on Linux"),
    pytest.mark.filterwarnings("ignore:This process .* is multi-threaded"),
    pytest.mark.any_langgraph,
]


def results(pieces, folder, jobs):
    return contextlib.closing(forks.results(pieces, folder, jobs, lambda: None))


def test_pieces_run_at_once_and_their_results_keep_their_order(tmp_path):
    second_is_done = multiprocessing.get_context("fork").Event()
    pieces = [lambda _: second_is_done.wait(60), lambda _: second_is_done.set() or "second"]
    with results(pieces, tmp_path, 2) as each:
        assert list(each) == [True, "second"]
    assert not any(tmp_path.iterdir())


def test_with_one_job_no_piece_begins_before_it_is_wanted(tmp_path):
    pieces = [lambda _: "first", lambda _: (tmp_path / "begun").touch()]
    with results(pieces, tmp_path, 1) as each:
        assert next(each) == "first"
    assert not any(tmp_path.iterdir())


def test_closing_ends_the_pieces_that_still_run(tmp_path):
    before = set(psutil.Process().children())
    with results([lambda _: 1, lambda _: threading.Event().wait()], tmp_path, 2) as each:
        assert next(each) == 1
    assert set(psutil.Process().children()) <= before


def held_up_in_c(_):
    forks.end_unless_called_again(0.05)
    return sum(range(10**12))


@pytest.mark.parametrize(
    "piece", [lambda _: 1 / 0, lambda _: os._exit(0), lambda _: threading.Lock(), held_up_in_c]
)
def test_a_piece_that_fails_gives_none(tmp_path, piece):
    with results([piece, lambda folder: folder.is_dir()], tmp_path, 2) as each:
        assert list(each) == [None, True]


def test_what_a_piece_prints_is_dropped(tmp_path, capfd):
    with results([lambda _: os.write(1, b"out") + os.write(2, b"error")], tmp_path, 1) as each:
        assert list(each) == [8]
    assert capfd.readouterr() == ("", "")


def test_a_log_is_no_open_file_that_forks_would_fight_over(tmp_path):
    before = forks.open_files()
    with (tmp_path / "log").open("a"), (tmp_path / "data").open("w"):
        assert forks.open_files() - before == {str(tmp_path.resolve() / "data")}
