"""The command loads a project as people write it, and as a server would."""

import json
import signal
import subprocess
import textwrap
import time

import pytest

from properties.audit.secrets import hidden
from properties.isolation import kernel
from tests.audit import forked
from tests.audit.support import GRAPHLAWS, current_only, graphlaws, listening

BASE = """
import os
from typing_extensions import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    flag: bool

def build(node=lambda state: None):
    return StateGraph(State).add_node("only", node).add_edge(START, "only").compile()
"""


@pytest.fixture
def audit(tmp_path):
    """Audits each module's `graph` through one langgraph.json."""

    def audit(modules, command=forked.graphlaws, **config):
        for name, code in modules.items():
            if code:
                (tmp_path / f"{name}.py").write_text(BASE + textwrap.dedent(code))
        config["graphs"] = {name: f"./{name}.py:graph" for name in modules}
        (tmp_path / "langgraph.json").write_text(json.dumps(config))
        before = sorted(tmp_path.iterdir())
        done = command("audit", ".", "--examples", "3", "--format", "json", cwd=tmp_path)
        assert sorted(tmp_path.iterdir()) == before
        assert done.stdout, done.stderr
        results = json.loads(done.stdout)["results"]
        return {each["graph"].partition(":")[2]: each for each in results}, done.stderr

    return audit


def clean(result):
    return result["verdict"] == "passed" and result["finished"] == result["examples"]


def assert_loads(target, cwd):
    done = forked.graphlaws("audit", target, "--examples", "2", cwd=cwd)
    assert done.returncode == 0 and "1 of 1 node ran" in done.stdout, done.stderr


@pytest.mark.any_langgraph
@pytest.mark.parametrize("is_marked", [False, True], ids=["no __init__.py", "one __init__.py"])
def test_relative_imports_make_a_folder_a_package(tmp_path, is_marked):
    (folder := tmp_path / "src" / "graphs").mkdir(parents=True)
    (folder.parent / "config.py").write_text(BASE)
    (folder / "nodes.py").write_text("from ..config import build\n")
    (folder / "graph.py").write_text("from . import nodes\ngraph = nodes.build()\n")
    if is_marked:
        (folder / "__init__.py").touch()
    assert_loads("src/graphs/graph.py:graph", cwd=tmp_path)


@pytest.mark.any_langgraph
@pytest.mark.parametrize("start", [".", ".."])
@pytest.mark.parametrize("name", ["graph", "main"])
def test_a_folder_that_its_own_files_name_is_a_package(tmp_path, name, start):
    (folder := tmp_path / "project" / "graph").mkdir(parents=True)
    (folder / "graph.py").touch()
    (folder / "nodes.py").write_text(BASE)
    (file := folder / f"{name}.py").write_text("from graph.nodes import build\napp = build()\n")
    assert_loads(f"{file}:app", cwd=folder.parent / start)


@pytest.mark.any_langgraph
def test_a_stray_init_file_in_src_does_not_hide_the_package(tmp_path):
    (folder := tmp_path / "src" / "shop").mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    (folder / "__init__.py").write_text("from shop.nodes import build\n")
    (folder / "nodes.py").write_text(BASE)
    (folder / "graph.py").write_text("from shop import build\napp = build()\n")
    assert_loads("src/shop/graph.py:app", cwd=tmp_path)


@pytest.mark.any_langgraph
def test_a_file_named_like_its_package_may_import_its_neighbours(tmp_path):
    (folder := tmp_path / "agent").mkdir()
    (folder / "__init__.py").touch()
    (folder / "nodes.py").write_text(BASE)
    (folder / "agent.py").write_text("from nodes import build\napp = build()\n")
    assert_loads("agent/agent.py:app", cwd=tmp_path)


@pytest.mark.any_langgraph
def test_keys_demonstrations_and_drawings(audit):
    modules = {
        "keys": """
            if "ODD_API_KEY" not in os.environ:
                raise ValueError("no key")
            if os.getenv("OTHER_API_KEY") or os.environ.get("AZURE_OPENAI_API_KEY"):
                raise ValueError("another provider is on")
            assert (os.environ["MAX_TOKEN"], os.environ["BLANK_API_KEY"]) == ("512", "placeholder")
            assert os.getenv("COVERAGE_LIMIT") == "5"
            heat, url = float(os.getenv("HEAT")), os.environ["SHOP_URL"]
            address = os.getenv("DATABASE_URL")
            if not address:
                raise ValueError("Set up a database first.")
            assert os.getenv("LLM_MODEL") and (os.getenv("OLD_MODEL") or "own") == "own"
            graph = build(lambda state: os.environ["READ_LATE"] and None)
        """,
        "choice": """
            models = []
            if os.getenv("FIRST_API_KEY") is not None:
                models.append("first")
            if os.getenv("SECOND_API_KEY") is not None:
                models.append("second")
            if not models:
                exit(1)
            assert models == ["first"]
            graph = build()
        """,
        "script": """
            graph = build()
            open("picture.png", "wb").write(graph.get_graph().draw_mermaid_png())
            graph.get_graph().draw_mermaid_png(output_file_path="other.png")
            print(graph.invoke({"flag": input("Well? ")}))
        """,
        "rebound": """
            from langchain_core.language_models import FakeListChatModel
            graph, key = build(), os.environ["SHOP_API_KEY"]
            {}[FakeListChatModel(responses=["x"]).invoke("?").content]
            graph = build()
        """,
        "absent": None,
    }
    results, errors = audit(
        modules, env={"MAX_TOKEN": 512, "BLANK_API_KEY": "", "COVERAGE_LIMIT": 5}
    )
    assert list(results) == ["keys", "choice", "script"], errors
    assert all(map(clean, results.values()))
    [note] = results["script"]["findings"]
    assert "EOFError" in note["message"] and note["location"] == "script.py:15"
    assert "set SHOP_API_KEY to a placeholder" in errors and "with 'ok'" in errors
    assert "absent.py" in errors


@current_only
def test_factories_and_the_store_are_as_a_server_gives_them(audit):
    modules = {
        "managed": """
            import asyncio, contextlib
            from langchain_core.runnables import RunnableConfig
            from langgraph_sdk.runtime import ServerRuntime

            @contextlib.asynccontextmanager
            async def graph(server: ServerRuntime, cfg: RunnableConfig):
                assert cfg["configurable"]["thread_id"] and server.execution_runtime
                loop, is_open = asyncio.get_running_loop(), True

                async def node(state, runtime):
                    assert is_open and asyncio.get_running_loop() is loop and runtime.server_info
                    await runtime.store.aput(("a",), "k", {"text": "lamp"})
                    assert (await runtime.store.asearch(("a",), query="lamp"))[0].score > 0

                yield build(node)
                is_open = False
        """,
        "pickled": """
            import asyncio, fractions
            from langgraph.checkpoint.serde._msgpack import STRICT_MSGPACK_ENABLED

            def graph(settings):
                assert asyncio.get_running_loop() and STRICT_MSGPACK_ENABLED
                return build(lambda state: {"flag": fractions.Fraction(1, 3)})
        """,
    }
    index = {"index": {"dims": 9, "embed": "openai:any"}}
    read_at_import = {"LANGGRAPH_STRICT_MSGPACK": "true"}
    results, errors = audit(modules, graphlaws, store=index, env=read_at_import)
    assert len(results) == 2 and all(map(clean, results.values())), errors


@pytest.mark.any_langgraph
@pytest.mark.skipif(
    not (kernel.can_refuse_writes() and kernel.can_refuse_connections()), reason="needs Linux"
)
def test_the_kernel_stops_a_library_in_c(audit, tmp_path):
    (tmp_path / "kept").write_text("kept")
    (packages := tmp_path / "site-packages").mkdir()
    with listening() as listener:
        (packages / "native.py").write_text(
            "import _socket\ndef fetch():\n"
            f"    _socket.socket().connect(('127.0.0.1', {listener.port}))"
        )
        code = """
            import ctypes, native
            libc = ctypes.CDLL(None)
            rows = native.fetch().rows

            def node(state):
                assert libc.creat(b"made", 0o600) == libc.unlink(b"kept") == -1
                assert libc.system(b"echo > kept") != 0

            graph = build(node)
        """
        results, errors = audit({"app": code}, dependencies=["site-packages"])
        assert clean(results["app"]) and not listener.was_reached(), errors
    assert (tmp_path / "kept").read_text() == "kept"


@pytest.mark.any_langgraph
def test_an_installed_target_is_the_users_own_code(tmp_path):
    (packages := tmp_path / "site-packages").mkdir()
    code = """
        import subprocess
        assert subprocess.check_output(["echo", "real"]) != b"real\\n"
        graph = build(lambda state: {"typo": 1})
    """
    (packages / "shop.py").write_text(BASE + textwrap.dedent(code))
    config = {"graphs": {"a": "shop:graph"}, "dependencies": ["site-packages"]}
    (tmp_path / "langgraph.json").write_text(json.dumps(config))
    done = forked.graphlaws("audit", ".", "--examples", "2", cwd=tmp_path)
    assert "fault keys-declared" in done.stdout


@pytest.mark.any_langgraph
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_what_was_found_so_far(tmp_path, sign):
    code = """
        import itertools, threading
        calls = itertools.count()

        def node(state):
            if next(calls) == 40:
                open("stalled", "w").close()
                threading.Event().wait(60)
            return {"typo": 1}

        graph = build(node)
    """
    (tmp_path / "app.py").write_text(BASE.replace("bool", "str") + textwrap.dedent(code))
    command = [GRAPHLAWS, "audit", "app.py:graph", "--allow-writes", "--output", "a.json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "stalled").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(sign)
        assert "cut short" in process.communicate()[0] and process.returncode == 130
    [result] = json.loads((tmp_path / "a.json").read_text())["results"]
    assert result["interrupted"] and result["findings"][0]["law"] == "keys-declared"


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("SHOP_API_KEY", "short", False),
        ("GITHUB_TOKEN", "x" * 40, False),
        ("DB_PASSWORD", "1234", False),
        ("CHAT_WEBHOOK_URL", "http://127.0.0.1:9/T0/B0", False),
        ("MAX_TOKEN", "512", True),
        ("ORDER_KEY", "name", True),
    ],
)
def test_a_secret_is_hidden_and_a_setting_is_not(name, value, kept):
    assert hidden(name, value) == value if kept else "placeholder" in hidden(name, value)
