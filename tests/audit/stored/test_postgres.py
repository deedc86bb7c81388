"""`--checkpoints postgresql://...`, on a real server."""

import pickle
import sys
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send

from properties import UsageError, audit_graph, audit_upgrade
from properties.audit.search import loop
from properties.audit.stored import urls
from tests.audit.support import chain, current_only, graphlaws, keys
from tests.graphs import desk

psycopg = pytest.importorskip("psycopg")
postgres = pytest.importorskip("properties.audit.stored.postgres")

PASSWORD = "hunter2-Zq"


@pytest.fixture
def url(postgres_server):
    """That of a new database. The test server takes any password."""
    name, parts = f"threads_{uuid.uuid4().hex}", urlsplit(postgres_server)
    login = f"{parts.username}:{parts.password or PASSWORD}@{parts.netloc.rpartition('@')[2]}"
    with psycopg.connect(postgres_server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield parts._replace(netloc=login, path=f"/{name}").geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def saver(url):
    with postgres.PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        yield saver


def refusal(source):
    """All that pytest would print of the error."""
    with pytest.raises(UsageError) as raised:
        audit_graph(desk.desk(), checkpoints=source)
    raising = raised.traceback[-1].frame.getargs()
    assert "hunter2" not in f"{raised.value} {raising}" and "Zq" not in str(raised.value)
    return str(raised.value)


@pytest.mark.bulk
def test_the_command_finds_a_real_threads_crash_and_shows_no_password(saver, url, tmp_path):
    desk.fill(saver, nested=True)
    code = Path(desk.__file__).read_text("utf-8") + "graph = desk(fails_when_sealed, nested=True)\n"
    (tmp_path / "agent.py").write_text(code, "utf-8")
    flags = "--examples 0 --output a.json --output a.html -v"
    done = graphlaws("audit", "agent.py:graph", "--checkpoints", url, *flags.split(), cwd=tmp_path)
    assert "stored thread 'rare'" in (tmp_path / "a.json").read_text("utf-8"), done.stderr
    files = [path.read_text("utf-8") for path in tmp_path.glob("a.*")]
    written = "".join([done.stdout, done.stderr, *files])
    assert f"--checkpoints {urls.without_password(url)}" in written
    assert PASSWORD not in written and "Haneul" not in written


def test_an_upgrade_goes_on_with_every_page_of_threads(saver, url, monkeypatch):
    monkeypatch.setattr(postgres, "_PAGE", 2)
    monkeypatch.setattr(loop, "shrink_all", lambda *_: None)
    desk.fill(saver)

    def refuse(order, *_):
        if desk.zlib.crc32(order.encode()) == desk.zlib.crc32(b"OR-1"):
            raise LookupError("no such order")
        return "paid"

    result = audit_upgrade(desk.desk(), desk.desk(refuse), checkpoints=url, seed=1, examples=4)
    assert [(thread.id, thread.waiting, thread.outcome) for thread in result.real_threads] == [
        ("chat", (), "survives"),
        ("rare", (), "survives"),
        ("waiting", ("approve",), "breaks"),
    ]


def test_the_latest_threads_are_copied_as_they_are_stored(saver, url, tmp_path, monkeypatch):
    monkeypatch.setattr(postgres, "MOST_SEEDS", 2)
    desk.fill(saver, nested=True)
    copy = postgres.copy(url, tmp_path, is_sample=True)
    assert (copy.total, [thread.id for thread in copy.threads()]) == (3, ["waiting", "rare"])

    def contents(saver, id):
        listed = saver.list({"configurable": {"thread_id": id}})
        return {
            each.checkpoint["id"]: (each.checkpoint, each.parent_config, each.pending_writes)
            for each in listed
        }

    for thread in copy.threads():
        assert contents(thread.saver(saver.serde), thread.id) == contents(saver, thread.id)


@current_only
def test_the_sends_of_an_old_checkpoint_are_copied(saver, url, tmp_path):
    builder = chain(keys(n=int), lambda state: None).add_node("each", lambda number: None)
    builder.add_conditional_edges("n0", lambda state: [Send("each", 1), Send("each", 2)])
    config = {"configurable": {"thread_id": "fan"}}
    builder.compile(saver, interrupt_before=["each"]).invoke({"n": 0}, config)
    saver.conn.execute("UPDATE checkpoints SET checkpoint = jsonb_set(checkpoint, '{v}', '3')")
    saver.conn.execute("DELETE FROM checkpoint_blobs WHERE channel = '__pregel_tasks'")
    [thread] = postgres.copy(url, tmp_path, is_sample=False).threads()
    values = thread.saver(saver.serde).get_tuple(config).checkpoint["channel_values"]
    assert values["__pregel_tasks"] == [Send("each", 1), Send("each", 2)]


def test_the_server_refuses_a_write_while_it_is_read(saver, url):
    desk.fill(saver)
    saver.conn.execute("ALTER TABLE checkpoints RENAME TO kept")
    saver.conn.execute("CREATE SEQUENCE reads")
    saver.conn.execute("CREATE VIEW checkpoints AS SELECT * FROM kept WHERE nextval('reads') > 0")
    assert "read-only transaction" in refusal(url)


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@current_only
def test_a_stored_pickle_changes_no_file(saver, url, tmp_path):
    desk.fill(saver)
    touching = pickle.dumps(Touching(tmp_path / "touched"))
    saver.conn.execute("UPDATE checkpoint_blobs SET type = 'pickle', blob = %s", [touching])
    graph = desk.desk().compile(MemorySaver(serde=JsonPlusSerializer(pickle_fallback=True)))
    result = audit_graph(graph, checkpoints=url, seed=1, examples=0)
    assert len(result.real_threads) == 3 and not (tmp_path / "touched").exists()


def test_a_wrong_database_or_schema_is_named(url, tmp_path):
    assert "does not exist" in refusal(f"{url}_x")
    assert "no table 'checkpoints'" in refusal(url)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE SCHEMA agents")
        within = f"{url}?options=-csearch_path%3Dagents"
        with postgres.PostgresSaver.from_conn_string(within) as saver:
            saver.setup()
            desk.fill(saver)
        assert "options=-csearch_path%3Dagents" in refusal(url)
        assert postgres.copy(within, tmp_path, is_sample=True).total == 3
        connection.execute("ALTER TABLE agents.checkpoint_blobs DROP COLUMN blob")
        assert "not as this version of PostgresSaver writes" in refusal(within)


@pytest.mark.parametrize(
    "source",
    [
        "postgresql://me:hunter2@Zq@127.0.0.1/db",
        "postgresql://me:hunter2/Zq@127.0.0.1/db",
        "postgresql://me:hunter2?Zq@127.0.0.1/db",
        "postgresql://me:hunter2%Zq@127.0.0.1/db",
        "postgresql://me:hunter2/db",
        "postgresql:/me:hunter2@127.0.0.1/db",
        "postgresql://127.0.0.1/db?password=hunter2&Zq",
        "mysql://me:hunter2@127.0.0.1/db",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_malformed_url_is_refused_and_not_quoted(source):
    assert urls.FORM in refusal(source)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("postgres://me:p%40ss@[::1]:5,b:6/db", "postgres://me@[::1]:5,b:6/db"),
        ("postgresql+psycopg://me:pass@a/db", "postgresql://me@a/db"),
        ("postgresql:///db?pass%77ord=x&host=/run&sslpassword=y", "postgresql:///db?host=/run"),
        ("backups/user@2.db", "backups/user@2.db"),
    ],
)
def test_a_url_is_shown_without_its_password(source, shown):
    assert urls.without_password(source) == shown


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, postgres.__name__)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "graphlaws[postgres]" in refusal("postgresql://me:hunter2@127.0.0.1/db")
