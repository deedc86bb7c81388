"""The tools of an MCP server that is the project's own Python have their real schemas."""

import asyncio
import sys

import pytest

from properties.audit.core.options import Options
from properties.audit.targets.installing import simulating

pytestmark = pytest.mark.any_langgraph

SERVER = '''
import asyncio, os
from mcp.server.fastmcp import FastMCP

def main():
    server = FastMCP(os.environ["SHOP"])

    @server.tool()
    def refund(order: int, reason: str = "") -> str:
        """Refund an order."""
        raise AssertionError("never run")

    asyncio.run(server.run_stdio_async())

if __name__ == "__main__":
    main()
'''


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    pytest.importorskip("langchain_mcp_adapters")
    folder = tmp_path_factory.mktemp("project")
    (folder / "shop_server.py").write_text(SERVER)
    (folder / "broken_server.py").write_text("import absent_package")
    with pytest.MonkeyPatch.context() as patches:
        patches.chdir(folder)
        patches.syspath_prepend(folder)
        with simulating(Options(seed=0)):
            yield


def client(**servers):
    from langchain_mcp_adapters.client import MultiServerMCPClient

    common = {"transport": "stdio", "command": sys.executable, "env": {"SHOP": "shop"}}
    return MultiServerMCPClient({n: {**common, "args": a} for n, a in servers.items()})


@pytest.mark.parametrize("arguments", [["shop_server.py"], ["-m", "shop_server"]])
def test_a_tool_has_its_schema_and_is_stubbed(project, arguments):
    [tool] = asyncio.run(client(shop=arguments).get_tools())
    assert (tool.name, tool.description) == ("refund", "Refund an order.")
    assert tool.args_schema["required"] == ["order"]
    assert isinstance(asyncio.run(tool.ainvoke({"order": 1})), str)


def test_a_session_lists_them_too(project):
    from langchain_mcp_adapters.tools import load_mcp_tools

    async def names():
        async with client(shop=["shop_server.py"]).session("shop") as session:
            return [tool.name for tool in await load_mcp_tools(session)]

    assert asyncio.run(names()) == ["refund"]


@pytest.mark.parametrize("other", [["broken_server.py"], ["-m", "absent.server"], ["-m", "json"]])
def test_any_other_server_has_one_tool(project, other):
    tools = asyncio.run(client(shop=["shop_server.py"], other=other).get_tools())
    assert [tool.name for tool in tools] == ["refund", "remote_tool"]
