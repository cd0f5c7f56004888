"""Makes SCons nodes of Python jobs. SCons orders and runs them, but no text passes through its substitution."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import SCons.Action
import SCons.Builder

Job = Callable[[], bool]


def _run(target: Sequence[Any], source: object, env: object) -> int:
    return 0 if target[0].attributes.job() else 1


def _show(target: Sequence[Any], source: object, env: object) -> str | None:
    return str(target[0].attributes.shown) or None


class Graph:
    """Each job always runs when it is reached, and decides for itself whether there is work to do."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._top = env.Dir("#")
        self._builder = SCons.Builder.Builder(action=SCons.Action.Action(_run, strfunction=_show))

    def add(self, outputs: Sequence[str], job: Job, after: Sequence[Any], shown: str = "") -> Any:
        """Returns the node to depend on. `shown` is what `scons -n` prints for it."""
        nodes = self._builder(self._env, [self._top.File(path) for path in outputs], [])
        for node in nodes:
            node.set_always_build()
            node.set_precious()
            node.set_nocache()
            node.store_info = 0
            node.attributes.job, node.attributes.shown = job, shown
            node.add_dependency(after)
        return nodes[0]

    def alias(self, name: str, nodes: Sequence[Any]) -> None:
        self._env.Alias(name, list(nodes))
