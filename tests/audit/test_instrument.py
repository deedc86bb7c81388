"""Instrumented code does what the plain code does, and tells what it compared."""

import ast
import importlib
import sys
import textwrap
import traceback
from contextlib import contextmanager

import pytest

from properties.audit.core.observations import Observed
from properties.audit.instrument.instrumenter import Instrumenter, TooHot
from properties.compat.langgraph.trace import current_call
from properties.isolation.instances import frozen_heap

pytestmark = pytest.mark.any_langgraph

SOURCE = '''
import asyncio, dataclasses, enum, functools, re, sqlite3

LOG = []
PRICES = {"tea": 3, "cake": 5}

def noted(value):
    LOG.append(value)
    return value

def chained(a, b, c):
    return noted(a) < noted(b) <= noted(c)

def comprehensions(rows):
    return [x for row in (r for r in rows if r != []) for x in PRICES.get(row[0], row) if x > 1]

def own_variables(a):
    b = a > 1
    return sorted(locals())

def generator(n):
    """Counts."""
    while n > 0 and (yield n) != "stop":
        n -= 1

async def waiting(a):
    return await asyncio.sleep(0, a) == await asyncio.sleep(0, 2)

class Colour(enum.Enum):
    RED = "red"

@dataclasses.dataclass
class Point:
    x: int
    __hidden = 4

    def over(self):
        return self.x > self.__hidden

    @property
    def sign(self):
        return "+" if self.x else "0"

class Named(Point):
    def over(self):
        return not super().over()

def matching(subject):
    match subject:
        case {"go": "north" | "south", **rest} if not rest:
            return "walk"
        case ["take", *things]:
            return things
        case Point(x=7) | Colour.RED:
            return "seven"
        case _:
            return None

def counter(start):
    def step(by=1):
        nonlocal start
        start += by
        return start in (3, 4)
    return step

step = counter(1)
first, second = (lambda x: x == 1), (lambda x: x == 2)

@functools.lru_cache
def cached(name):
    return name.startswith(("a", "b"))

def nested_class(n):
    class Local:
        large = n > 3
        names = [k for k in PRICES if k != "tea"]
    return Local.large, Local.names

def slices(items, n):
    return items[-n:], items[:n], items[::2], items[n], f"{n > 1!r:>6}"

def failing(name):
    return (
        1
        + PRICES[
            name
        ]
    )

def spinning(n):
    return sum(1 for k in range(n) if k % 3 == 0)

def searching(text):
    return bool(re.search(r"A-\\d", text))

def querying(code):
    db = sqlite3.connect(":memory:")
    db.executescript("CREATE TABLE t (code, owner); INSERT INTO t VALUES ('X1', 'ann')")
    row = db.execute("SELECT * FROM t WHERE owner = 'bob' AND code = ?", (code,)).fetchone()
    db.close()
    return row
'''

CALLS = [
    "chained(1, 2, 2), chained(2, 1, 5), LOG",
    "comprehensions([['x', 'y'][:0], [2, 0, 3]])",
    "own_variables(3)",
    "list(generator(3)), generator.__doc__",
    "asyncio.run(waiting(2))",
    "Point(5).over(), Named(5).over(), Point(0).sign",
    "[matching(s) for s in ({'go': 'south'}, ['take', 1], Point(7), Colour.RED, 'x')]",
    "step(), step(), first(1), second(1)",
    "cached('b'), nested_class(4), slices([1, 2, 3], 2)",
]


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def load(name, source=SOURCE):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
        importlib.invalidate_caches()
        monkeypatch.delitem(sys.modules, name, raising=False)
        return importlib.import_module(name)

    return load


@contextmanager
def instrumented(module):
    instrumenter = Instrumenter(lambda: None)
    instrumenter.cover([module.noted])
    instrumenter.observer.switch_to(observed := Observed())
    token = current_call.set("a call")
    try:
        yield observed
    finally:
        current_call.reset(token)
        instrumenter.close()


@pytest.mark.parametrize("call", CALLS)
def test_the_result_is_the_same(load, call):
    expected = eval(call, vars(load("plain")))
    with instrumented(module := load("probed")) as observed:
        assert eval(call, vars(module)) == expected
    assert observed.statements


def test_the_traceback_is_the_same(load):
    def frames(module):
        with pytest.raises(KeyError) as caught:
            module.failing("soup")
        return [(f.name, f.lineno, f.colno, f.end_colno) for f in traceback.extract_tb(caught.tb)]

    expected = frames(load("plain"))
    with instrumented(module := load("probed")):
        assert frames(module) == expected


@pytest.mark.parametrize(
    ("call", "seen"),
    [
        ("Point(9).over()", ("<", 9, 4, 1)),
        ("second(1)", ("==", 1, 2, 0)),
        ("step()", ("in", 2, (3, 4), 0)),
        ("cached('bee')", ("starts", "bee", "b", 1)),
        ("matching({'go': 'up'})", ("==", "up", "south", 0)),
        ("matching(Point(1))", ("==", 1, 7, 0)),
        ("failing('tea')", ("in", "tea", {"tea": 3, "cake": 5}, 1)),
        ("querying('Y')", ("in", ("bob", "Y"), {("ann", "X1"): {"code": "X1", "owner": "ann"}}, 0)),
    ],
)
def test_the_operands_are_recorded(load, call, seen):
    with instrumented(module := load("probed")) as observed:
        eval(call, vars(module))
    assert seen in [
        (c.operator, c.left.value, c.right.value, c.outcome) for c in observed.conditions
    ]


def test_the_plain_code_is_put_back(load):
    module = load("probed")
    before = module.step.__code__
    with instrumented(module):
        assert module.step.__code__ is not before
    assert module.step.__code__ is before


def test_a_function_whose_file_has_changed_keeps_its_own_code(load, tmp_path):
    module = load("probed")
    (tmp_path / "probed.py").write_text(SOURCE.replace("self.x > self", "self.x < self"))
    with instrumented(module) as observed:
        assert module.Point(9).over() and not observed.statements
        assert module.first(1) and observed.statements


def test_a_probe_in_a_hot_loop_is_taken_out(load):
    with instrumented(module := load("probed")) as observed:
        with pytest.raises(TooHot):
            module.spinning(90_000)
        observed.conditions.clear()
        assert module.spinning(90_000) == 30_000 and not observed.conditions
        assert module.searching("A-1") and observed.conditions


def test_other_syntax_trees_are_left_alone(load):
    with instrumented(load("probed")):
        assert not vars(ast.parse("name", mode="eval").body.ctx)


def test_a_function_that_the_garbage_collector_has_frozen_is_found(load):
    module = load("probed")
    with frozen_heap(), instrumented(module) as observed:
        assert module.first(1) and observed.statements
