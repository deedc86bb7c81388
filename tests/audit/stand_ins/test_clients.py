"""Clients that speak no HTTP: how they are found, and which of their calls are effects."""

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import interrupt

from properties import UsageError
from properties.audit.core.events import Effect
from properties.audit.core.recording import Recording
from properties.audit.generate.json_form import to_json
from properties.audit.stand_ins import statements
from tests.audit.support import acting, brief, broken, flawless, only

pytestmark = pytest.mark.any_langgraph

BROKER = """
    import asyncio, selectors, socket, threading

    def dial(port):
        socket.create_connection(("127.0.0.1", port))

    def connect(port):
        dial(port)

    class Channel:
        def publish(self, body):
            pass

    class Direct:
        def __init__(self, port):
            self.port = port
        def send(self, *message):
            dial(self.port)
        def 보내기(self, *message):
            dial(self.port)
        def __iter__(self):
            return self
        def __next__(self):
            dial(self.port)

    class WaitsForItsThread(Direct):
        def send(self, *message):
            connected = threading.Event()
            def monitor():
                try:
                    dial(self.port)
                except OSError:
                    return
                connected.set()
            threading.Thread(target=monitor, daemon=True).start()
            connected.wait(60)

    class HearsFromItsThread(Direct):
        def send(self, *message):
            def resolve():
                try:
                    dial(self.port)
                except OSError:
                    pass
            thread = threading.Thread(target=resolve)
            thread.start()
            thread.join()
            raise RuntimeError("the broker is away")

    class CatchesEverything(Direct):
        def send(self, *message):
            for _ in range(60):
                try:
                    return self._attempt()
                except BaseException:
                    with selectors.DefaultSelector() as selector:
                        selector.select(1)
        def _attempt(self):
            dial(self.port)

    class Awaited(Direct):
        async def send(self, *message):
            try:
                await asyncio.get_running_loop().getaddrinfo("localhost", self.port)
            except OSError as error:
                raise RuntimeError("the broker is away") from error
"""


@pytest.fixture
def broker(install):
    return install("broker", BROKER)


@pytest.fixture
def port(provider_url):
    return int(provider_url.rpartition(":")[2])


def before_a_pause(action, **options):
    def node():
        action()
        interrupt("Go on?")

    return brief(acting(node).compile(MemorySaver()), **options)


def repeats(result):
    return [finding for finding in result.findings if finding.law == "effects-once"]


@pytest.mark.parametrize("kind", ["WaitsForItsThread", "HearsFromItsThread", "CatchesEverything"])
def test_a_call_that_waits_for_a_refused_connection_is_answered(broker, port, kind):
    client = getattr(broker, kind)(port)
    result = brief(acting(lambda: client.send("a").get(timeout=1).offset), timeout=2)
    assert flawless(result)


def test_an_async_client_is_answered_though_the_loop_looks_its_host_up(broker, port):
    client = broker.Awaited(port)

    async def node():
        await client.send("a")

    assert flawless(brief(acting(node)))


def test_a_cursor_that_fetches_as_it_is_read_comes_to_an_end(broker, port):
    def node():
        assert [row["name"] for row in broker.Direct(port)]

    assert flawless(brief(acting(node)))


def test_a_repeated_call_is_judged_alike_whatever_it_is_named(broker, port):
    client = broker.Direct(port)

    def in_english():
        client.send("orders", "one more")

    def in_korean():
        client.보내기("orders", "one more")

    for action in (in_english, in_korean):
        result = before_a_pause(action)
        found = only(result, "effects-once")
        assert result.passed() and found.hardening and "--effect" in found.message
    assert broken(before_a_pause(in_korean, effects=["broker.Direct.보내기"])) == ["effects-once"]


def test_a_call_that_is_made_for_its_result_is_no_effect(broker, port):
    client = broker.Direct(port)

    def read():
        print(client.send("orders"))

    assert not repeats(before_a_pause(read))


def test_a_call_of_what_a_client_has_given_is_seen_too(broker, port):
    def publish():
        broker.connect(port).channel().publish(body=b"one more")

    name = "broker.connect().channel().publish"
    assert name in only(before_a_pause(publish), "effects-once").message
    for declared in (name, "broker.Channel.publish"):
        assert broken(before_a_pause(publish, effects=[declared])) == ["effects-once"]
    for options in ({"effects": [name], "allow_network": True}, {"effects": ["broker.x().y"]}):
        with pytest.raises(UsageError, match="no function or tool named"):
            before_a_pause(publish, **options)


@pytest.mark.parametrize(
    ("statement", "laws"),
    [
        ("INSERT INTO claims (cents) VALUES (%s) RETURNING id", ["effects-once"]),
        ("UPDATE claims SET status = %s", []),
        ("SELECT * FROM claims WHERE cents = %s", []),
    ],
)
def test_a_statement_to_any_database_is_judged_by_what_it_says(broker, port, statement, laws):
    def run():
        with broker.connect(port) as connection:
            connection.cursor().execute(statement, (1,))

    result = before_a_pause(run)
    assert [found.law for found in repeats(result)] == broken(result) == laws


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("insert into t values (1)", "adds"),
        ('WITH x AS (SELECT 1)\nINSERT INTO "the t" SELECT * FROM x', "adds"),
        ("COPY t (a, b) FROM STDIN", "adds"),
        ("CREATE UNIQUE INDEX i ON t (a)", "adds"),
        ("UPDATE t SET stock = stock - 1 WHERE id = 2", "adds"),
        ('UPDATE t SET a = 1, "b" = coalesce(t."b", 0) + :n', "adds"),
        ("INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET n = t.n + 1", "adds"),
        ("INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE n = n + 1", "adds"),
        ("DELETE FROM jobs WHERE id = (SELECT min(id) FROM jobs)", "adds"),
        ("UPDATE t SET status = 'status', at = now() WHERE status = 'new'", "overwrites"),
        ("UPDATE t AS u SET name = %(name)s, note = :note", "overwrites"),
        ("DELETE FROM t WHERE id = 1", "overwrites"),
        ("INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET n = EXCLUDED.n", None),
        ("INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE n = VALUES(n)", None),
        ("INSERT OR REPLACE INTO t VALUES (1)", None),
        ("INSERT IGNORE INTO t VALUES (1)", None),
        ("CREATE TABLE IF NOT EXISTS t (a)", None),
        ("SELECT replace(a, 'insert into b', '') FROM t -- delete from t", None),
        ("Update me when the order ships", None),
        ("Create a poem", None),
    ],
)
def test_what_a_statement_does_when_it_is_repeated(statement, expected):
    statements.record(recording := Recording(), "SQL", statement)
    kinds = ["overwrites" if effect.key else "adds" for effect in recording.so_far(Effect)]
    assert kinds == ([expected] if expected else [])


def test_to_show_a_value_does_not_read_a_cursor():
    rows = iter([1, 2])
    assert to_json({"rows": rows}) == {"rows": "<list_iterator object>"} and next(rows) == 1
