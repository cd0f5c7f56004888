"""Orders a program's work for a backend that walks along rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from opreg.formula.extents import ONE, Extent
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Level, Node, ordered
from opreg.formula.lower import Program, Store, Window


@dataclass(frozen=True)
class Sweep:
    """One walk along `width` columns, which either finishes some reductions or does some stores.

    The ROW values that it reads follow from the reductions of earlier sweeps. No ELEMENT value outlives it.
    A `crossing` is the only reduction of its sweep, which a backend repeats.
    """

    width: Extent
    reductions: tuple[Node, ...] = ()
    stores: tuple[Store, ...] = ()

    @property
    def nodes(self) -> list[Node]:
        """Its ELEMENT nodes and the lower ones that they read directly, operands first."""
        roots = [
            *(arg for node in self.reductions for arg in node.args),
            *(store.value for store in self.stores),
        ]
        return ordered(roots, stop=lambda node: node.level < Level.ELEMENT)


def sweeps(program: Program) -> list[Sweep]:
    """The reductions, each as early as it can be, and then the stores."""
    depths: dict[Node, int] = {}
    groups: dict[tuple[int, Extent, Node | None], list[Node]] = {}
    for node in program.nodes:
        depths[node] = max((depths[arg] for arg in node.args), default=0)
        if node.op in (*REDUCTIONS, "crossing"):
            depths[node] += 1
            alone = node if node.op == "crossing" else None
            groups.setdefault((depths[node], node.value, alone), []).append(node)
    result = [Sweep(key[1], tuple(groups[key])) for key in sorted(groups, key=lambda key: key[0])]
    for width in dict.fromkeys(store.window.width for store in program.stores):
        result.append(Sweep(width, stores=tuple(s for s in program.stores if s.window.width == width)))
    return result


def overwritten_early(program: Program) -> frozenset[str]:
    """The in-place tensors that must be read from a copy, if a row is loaded and stored a part at a time.

    The others are safe as long as each part of a sweep does its loads before its stores.
    """
    written = [store.window for store in program.stores]
    read = [
        node.value for sweep in sweeps(program) if sweep.stores for node in sweep.nodes if node.op == "load"
    ]
    read += [node.value for node in program.nodes if node.op == "load" and node.value.width == ONE]
    return frozenset(window.tensor for window in read if _clashes(window, written))


def _clashes(window: Window, others: Iterable[Window]) -> bool:
    return any(
        other.tensor == window.tensor
        and (other != window or window.width == ONE)
        and not (other.start + other.width).never_above(window.start)
        and not (window.start + window.width).never_above(other.start)
        for other in others
    )
