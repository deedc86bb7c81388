"""Stand in for the pictures that a script draws of its graph, which need a server or Graphviz."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

from langchain_core.runnables.graph import Graph

_ONE_PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108000000003a7e9b55"
    "0000000a49444154789c636000000002000148afa4710000000049454e44ae426082"
)


def installed() -> AbstractContextManager[object]:
    def draw(_: Graph, output_file_path: str | None = None, **__: Any) -> bytes:
        if output_file_path:
            Path(output_file_path).write_bytes(_ONE_PIXEL)
        return _ONE_PIXEL

    return mock.patch.multiple(Graph, draw_mermaid_png=draw, draw_png=draw)
