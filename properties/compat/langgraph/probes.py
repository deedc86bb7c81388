"""Copy a compiled graph, with a probe around each node and router."""

import copy
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig

from properties.compat.langgraph.shape import Router, Shape


@dataclass
class Exchange:
    """What goes into a node, and what comes out."""

    state: Any
    result: Any = None


Observe = Callable[
    [Shape, str, Router | None, Exchange, RunnableConfig], AbstractContextManager[None]
]


class _Probe(Runnable[Any, Any]):
    def __init__(self, observe: Observe, shape: Shape, node: str, router: Router | None) -> None:
        self._inner = router.runnable if router else shape.nodes[node]
        self._observe = functools.partial(observe, shape, node, router)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        exchange = Exchange(input)
        with self._observe(exchange, config or {}):
            exchange.result = self._inner.invoke(exchange.state, config, **kwargs)
        return exchange.result

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        exchange = Exchange(input)
        with self._observe(exchange, config or {}):
            exchange.result = await self._inner.ainvoke(exchange.state, config, **kwargs)
        return exchange.result


def probed_nodes(shape: Shape, observe: Observe) -> dict[str, Any]:
    """Copies of the graph's nodes that report to `observe`, and retry without waiting."""
    nodes = {}
    for name, node in shape.graph.nodes.items():
        routers = [router for router in shape.routers if router.source == name]
        writers = [_probed_writer(writer, routers, shape, observe) for writer in node.writers]
        twin = nodes[name] = copy.copy(node)
        for cached in ("node", "flat_writers"):
            vars(twin).pop(cached, None)
        twin.writers = writers
        twin.retry_policy = _impatient(node.retry_policy)
        if name in shape.nodes:
            twin.bound = _Probe(observe, shape, name, None)
    return nodes


def _probed_writer(writer: Any, routers: list[Router], shape: Shape, observe: Observe) -> Any:
    branch: Any = getattr(getattr(writer, "func", None), "__self__", None)
    for router in routers:
        if router.runnable is getattr(branch, "path", None):
            probed = branch._replace(path=_Probe(observe, shape, router.source, router))
            writer = copy.copy(writer)
            writer.func, writer.afunc = probed._route, probed._aroute
            break
    return writer


def _impatient(policy: Any) -> Any:
    if hasattr(policy, "_replace"):
        return policy._replace(initial_interval=0, jitter=False)
    return policy and [_impatient(each) for each in policy]
