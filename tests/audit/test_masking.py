"""No output shows the value of a variable, whatever its name and however it was loaded."""

import base64
import json
import os
import textwrap
import traceback
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

from properties import UsageError, audit_graph, audit_upgrade, replay
from properties.audit.masking import masked, restored, without_withheld
from properties.audit.targets.settings import FORMATS
from properties.reports import audits
from tests.audit.forked import graphlaws

pytestmark = pytest.mark.any_langgraph

# Put together here, so that no source file holds them.
WORD = "".join(["quokka", "marmot"])
AWKWARD = f"{WORD}/zeb'ra\"yak\\é &gnu{WORD[::-1]}"
GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    text: str

def send(state):
    {}

graph = StateGraph(State).add_node(send).add_edge(START, "send").compile()
"""
SLIP = 'return {f"no route for {VALUE}": 1}'
LOADERS = {
    "load_dotenv": "import dotenv, os; dotenv.load_dotenv('.env'); VALUE = os.getenv('RELAY')",
    "dotenv_values": "import dotenv; VALUE = dotenv.dotenv_values('conf/live.cfg')['RELAY']",
    "open": "VALUE = open('.env').read().split('=')[1].strip()",
    "pydantic-settings": """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings):
            relay: str
        VALUE = Settings(_env_file='conf/live.cfg').relay
    """,
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    os.environ.pop("RELAY", None)


def written(loading, body=SLIP, name="app.py"):
    Path(name).write_text(textwrap.dedent(loading) + GRAPH.format(body), "utf-8")
    return name


def imported(name):
    namespace = {"__name__": "app", "__file__": str(Path(name).resolve())}
    exec(compile(Path(name).read_text("utf-8"), namespace["__file__"], "exec"), namespace)
    return namespace["graph"]


def quick(graph, **options):
    return audit_graph(graph, **{"seed": 0, "examples": 2, "turns": 1, **options})


def every_format(result):
    return "".join(audits.render(name, [result], "warning") for name in FORMATS)


@pytest.mark.parametrize("loading", LOADERS.values(), ids=LOADERS)
def test_a_value_that_was_loaded_before_the_audit_is_in_no_format(loading):
    file = Path("conf/live.cfg" if "conf/" in loading else ".env")
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"RELAY={WORD}\n")
    result = quick(imported(written(loading)))
    assert "no route for ${secret:RELAY}" in result.failures()[0].message
    assert WORD not in every_format(result)


@pytest.mark.parametrize("content", [f"RELAY={WORD}\n", f"{WORD}\n"], ids=["lines", "one token"])
def test_a_file_that_a_node_opens_is_known_by_any_name(content):
    Path("abc").write_text(content)
    body = f'VALUE = open("a" + "bc").read(); {SLIP}'
    [finding] = quick(imported(written("", body))).failures()
    assert "${secret:" in finding.message and WORD not in finding.message


def test_no_file_of_the_commands_has_a_value_from_any_place():
    values = {name: f"{WORD}{name.lower()}" for name in ("SHELLED", "SERVED", "DOTTED")}
    Path(".env").write_text(f"DOTTED={values['DOTTED']}\n")
    config = {"graphs": {"app": "app.py:graph"}, "env": {"SERVED": values["SERVED"]}}
    Path("langgraph.json").write_text(json.dumps(config))
    loading = "import dotenv, os; dotenv.load_dotenv('.env')\n"
    written(f"{loading}VALUE = [os.environ[name] for name in {list(values)}]")
    outputs = [f"--output=out/report.{end}" for end in ("json", "xml", "html", "sarif")]
    Path("out").mkdir()
    environment = {**os.environ, "SHELLED": values["SHELLED"]}
    options = ["--examples=2", "--turns=1", "--baseline=out/known.json", "--update-baseline"]
    done = graphlaws("audit", *options, *outputs, env=environment)
    graphlaws("write-test", "out/report.json", "--finding=keys-declared", "--output=out/test_it.py")
    texts = [done.stdout, *(file.read_text("utf-8") for file in Path("out").iterdir())]
    assert len(texts) == 7, done.stderr
    assert all("secret:DOTTED" in text and WORD not in text for text in texts)


def test_an_error_of_the_load_has_no_value_nor_has_its_cause(monkeypatch):
    monkeypatch.setenv("RELAY", WORD)

    def factory():
        raise ConnectionError(f"cannot log in with {os.environ['RELAY']}")

    with pytest.raises(UsageError, match="secret:RELAY") as raised:
        quick(factory)
    assert WORD not in "".join(traceback.format_exception(raised.value))


def test_a_value_that_only_the_new_version_reads_is_masked():
    Path("abc").write_text(f"RELAY={WORD}\n")
    pause = "from langgraph.types import interrupt"
    old = written(pause, 'interrupt("Send?"); return None', "old.py")
    body = 'interrupt("Send?"); state.get("ready") or {}[open("a" + "bc").read()]'
    code = Path(new := written(pause, body, "new.py")).read_text("utf-8")
    code = code.replace("text: str", "text: str\n    ready: bool").replace(
        '.add_edge(START, "send")',
        '.add_node("set", lambda _: {"ready": True})'
        '.add_edge(START, "set").add_edge("set", "send")',
    )
    Path(new).write_text(code, "utf-8")
    result = audit_upgrade(imported(old), imported(new), seed=0, examples=2, turns=1)
    assert "secret:RELAY" in every_format(result) and WORD not in every_format(result)


def test_a_case_that_held_a_value_replays_where_its_variable_is_set(monkeypatch):
    monkeypatch.setenv("RELAY", WORD)
    body = 'return 1 / (state["text"] != os.environ.get("RELAY")) and None'
    graph = imported(written("import os", body))
    result = quick(graph, inputs=[{"text": WORD}], examples=0)
    Path("report.json").write_text(audits.render("json", [result], "warning"), "utf-8")
    assert result.failures()[0].input == {"text": "${secret:RELAY}"}
    monkeypatch.setenv("RELAY", WORD[::-1])
    assert replay("report.json", graph).replayed[0].outcome == "fails"
    monkeypatch.delenv("RELAY")
    outcome = replay("report.json", graph).replayed[0]
    assert outcome.outcome == "unfit" and "RELAY, which is not set" in outcome.reason


def test_a_baseline_keeps_an_entry_whose_variable_is_not_set_here(monkeypatch):
    monkeypatch.setenv("RELAY", WORD)
    body = f'return 1 / (sum(map(ord, state["text"])) != {sum(map(ord, WORD))}) and None'
    graph, options = imported(written("", body)), {"baseline": "b.json", "update_baseline": True}
    quick(graph, inputs=[{"text": WORD}], **options)
    stored = Path("b.json").read_text("utf-8")
    monkeypatch.delenv("RELAY")
    quick(graph, **options)
    assert "secret:RELAY" in stored and Path("b.json").read_text("utf-8") == stored


def test_settings_leave_a_report_as_it_is(monkeypatch):
    graph = imported(written("VALUE = 'tern-7b-chat true 8080 production'; KIND = 'tern-7b-chat'"))
    before = every_format(quick(graph))
    Path(".env").write_text("DEBUG=true\nPORT=8080\nLEVEL=INFO\nLLM=tern-7b-chat\nSTAGE=production")
    monkeypatch.setenv("WORKSPACE", str(Path.cwd()))
    monkeypatch.setenv("BRANCH", "send")
    assert every_format(quick(graph)) == before and "secret:" not in before


@pytest.mark.parametrize(
    "write",
    [
        str,
        repr,
        json.dumps,
        quote,
        quote_plus,
        str.upper,
        lambda value: repr(repr(value)),
        lambda value: repr(value.encode()),
        lambda value: f"{value[:10]}",
        lambda value: f"{value[:6]} ... {value[-6:]}",
        lambda value: f"{quote(value)[5:30]}",
    ],
)
def test_a_value_is_masked_in_any_form_and_comes_back(monkeypatch, write):
    monkeypatch.setenv("RELAY", AWKWARD)
    value = {"said": [f"sent {write(AWKWARD)} twice"], write(AWKWARD): None}
    hidden = masked(value)
    pieces = ("quokka", "marmot", "akkouq", "tomram", "yak")
    assert not [piece for piece in pieces if piece in str(hidden).lower()]
    assert restored(hidden) == value and masked(hidden) == hidden


def test_a_password_is_masked_out_of_its_url_in_a_header_and_as_a_number(monkeypatch):
    monkeypatch.setenv("STORE", f"postgresql://app:{WORD[:7]}@db.invalid/shop")
    monkeypatch.setenv("RELAY", WORD)
    monkeypatch.setenv("DOOR", str(number := 7919**2))
    assert masked(f"denied: {WORD[:7]}") == "denied: ${secret:STORE|password}"
    assert masked([number, 7919]) == ["${secret:DOOR|int}", 7919]
    assert restored(masked([number])) == [number]
    for user in ("a", "ab", "abc"):
        assert "secret:RELAY" in masked(base64.b64encode(f"{user}:{WORD}".encode()).decode())


def test_a_key_that_a_worker_never_saw_is_masked_by_its_caller():
    variables = {"SHOP_API_KEY": WORD, "REGION": "jeju-south"}
    told = without_withheld([f"--context {WORD} in jeju-south"], variables)
    assert told == ["--context ${secret:SHOP_API_KEY} in jeju-south"]


def test_the_command_masks_a_key_that_its_options_hold():
    written("VALUE = 1")
    arguments = ["app.py:graph", "--examples=2", "--turns=1", f'--answer="{WORD}"']
    environment = {**os.environ, "SHOP_API_KEY": WORD}
    done = graphlaws("audit", *arguments, "--output=report.json", env=environment)
    report = Path("report.json").read_text("utf-8")
    assert "secret:SHOP_API_KEY" in report and WORD not in done.stdout + report


def test_the_case_of_a_run_that_ends_its_process_is_masked():
    Path("abc").write_text(f"RELAY={WORD}\n")
    loading = 'import os; VALUE = open("a" + "bc").read().split("=")[1].strip()'
    written(loading, 'return __import__("posix")._exit(3) if state["text"] == VALUE else None')
    done = graphlaws("audit", "app.py:graph", "--output=report.json")
    report = Path("report.json").read_text("utf-8")
    assert "exit code 3" in report and "secret:RELAY" in report and WORD not in done.stdout + report


def test_a_variables_name_stays_although_its_value_spells_it(monkeypatch):
    monkeypatch.setenv("RELAY_API_KEY", "relay_api_key_4f9a81c2")
    assert masked("Check RELAY_API_KEY.") == "Check RELAY_API_KEY."
    assert "4F9A81C2" not in masked("Got RELAY_API_KEY_4F9A81C2.")
