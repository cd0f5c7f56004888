"""Rewrites the operations that no one vector call does, or does accurately enough."""

from __future__ import annotations

from dataclasses import replace

from opreg.backend import ONE, REDUCTIONS, Builder, Level, Node, Program

# Below this, five terms of Lambert's continued fraction for tanh are within 2**-27 of it.
_TANH_SPLIT = 0.75


def expand(program: Program, flat: bool) -> Program:
    """The same values, by operations that have calls. Every load is then of ELEMENT level."""
    build = Builder(program.bits, exact_division=True)
    new: dict[Node, Node] = {}
    for node in program.nodes:
        args = [new[arg] for arg in node.args]
        if node.op == "load":
            result = build.graph.node("load", value=node.value, type_=node.type, level=Level.ELEMENT)
            if node.level == Level.ROW and not flat:
                # A copy puts each row's value in a block of its own. Reducing that one column packs them.
                result = build.graph.node("amax", result, value=ONE, type_=node.type, level=Level.ROW)
        elif node.op in REDUCTIONS or node.level == Level.SCALAR:
            result = build.graph.node(node.op, *args, value=node.value, type_=node.type, level=node.level)
        else:
            result = _rewrite(build, node.op, *args) or build.apply(node.op, *args, value=node.value)
        new[node] = result
    return replace(program, stores=tuple(store._replace(value=new[store.value]) for store in program.stores))


def _rewrite(build: Builder, op: str, x: Node, *rest: Node) -> Node | None:
    def do(name: str, *args: Node | float) -> Node:
        return build.apply(name, *(a if isinstance(a, Node) else build.const(a, x.type) for a in args))

    match op, x.type:
        case "neg", _:
            return do("mul", x, -1)
        case "sub", _ if x.level == Level.SCALAR:
            return do("add", do("mul", rest[0], -1), x)
        case "rsqrt", _:
            # Rsqrt and Reciprocal are good to about three digits only.
            return do("div", 1, do("sqrt", x))
        case "sigmoid", _:
            return do("div", 1, do("add", do("exp", do("mul", x, -1)), 1))
        case "tanh", _:
            # The library's Tanh subtracts 1 from an exponential, which loses every digit near 0.
            square = do("mul", x, x)
            above = do("add", do("mul", do("add", square, 105), square), 945)
            below = do("add", do("mul", do("add", do("mul", square, 15), 420), square), 945)
            far = do("add", do("div", -2, do("add", do("exp", do("mul", x, 2)), 1)), 1)
            return do("where", do("lt", square, _TANH_SPLIT**2), do("mul", do("div", above, below), x), far)
        case "abs", "int":
            return do("max", x, do("mul", x, -1))
        case "relu", "int":
            return do("max", x, 0)
        case "ne", "int":
            # Atlas A2 compares integers for equality alone.
            return do("not", do("eq", x, rest[0]))
        case (("lt" | "le" | "gt" | "ge"), "int"):
            holds = do("eq", do("max" if op in ("ge", "lt") else "min", x, rest[0]), x)
            return holds if op in ("ge", "le") else do("not", holds)
    return None
