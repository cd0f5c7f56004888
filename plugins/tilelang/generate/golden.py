"""The script's own reference: the formula in PyTorch, in float64."""

from __future__ import annotations

from collections import Counter

from opreg.backend import FUNCTIONS, LAST_AXIS, ONE, ZERO, Extent, Node, Program, Window, integer_range
from opreg.hardware import DType

from .interface import Interface
from .text import identifier, literal, needed

_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_INFIX |= {"eq": "==", "ne": "!=", "and": "&", "or": "|"}
TYPES = {"float": "torch.float64", "int32": "torch.int32", "int64": "torch.int64", "bool": "torch.bool"}
_SHORT = 28  # characters of an expression that may stand inside another


def rounded(text: str, dtype: DType) -> str:
    """A float64 tensor as a store to an integer type keeps it."""
    low, high = integer_range(dtype)
    # The top of int64 is no float64.
    return f"saturate({text}, {low}, {min(high, 2**63 - 1024)})"


def stored(text: str, value: Node, dtype: DType) -> str:
    return rounded(text, dtype) if value.type == "float" and dtype.kind in ("int", "uint") else text


def golden(program: Program, interface: Interface, first: list[str]) -> list[str]:
    """The body of `golden`, which starts with the statements `first`."""
    operator, layout = interface.operator, program.layout
    speller = Speller(program, interface)
    lines = list(first)
    speller.compute(lines)
    results = [f"v{len(lines) + index}" for index in range(len(operator.outputs))]
    for result, tensor in zip(results, operator.outputs, strict=True):
        dtype = program.dtypes[tensor.name]
        lines.append(f"{result} = torch.empty({identifier(tensor.name)}_shape, dtype=torch.{dtype.name})")
        for window, value, _ in (store for store in program.stores if store.window.tensor == tensor.name):
            text = stored(speller.tensor(value), value, dtype)
            target = (
                result
                + "[..., None]" * (tensor.name in layout.dropped)
                + (speller.columns(window) or "[...]")
            )
            lines.append(f"{target} = {text}")
    return with_shapes(interface, [*lines, f"return [{', '.join(results)}]"])


def with_shapes(interface: Interface, lines: list[str]) -> list[str]:
    """The statements, after those that give them their sizes."""
    shapes = [
        (f"{name}_shape", f"None if {name} is None else {name}.shape" if tensor.optional else f"{name}.shape")
        for tensor in interface.operator.inputs
        for name in [identifier(tensor.name)]
    ]
    return [*needed([*shapes, *interface.shape_assignments()], lines), *lines]


class Speller:
    def __init__(self, program: Program, interface: Interface) -> None:
        self.program, self.interface = program, interface
        self.texts: dict[Node, str] = {}

    def compute(self, lines: list[str]) -> None:
        """Spell every node. One that is long, or is read twice, gets a line of its own."""
        program = self.program
        uses = Counter(arg for node in program.nodes for arg in node.args)
        uses.update(store.value for store in program.stores)
        for node in program.nodes:
            text = self.spell(node)
            if node.op != "const" and node.type != "str" and (uses[node] > 1 or len(text) > _SHORT):
                lines.append(f"v{len(lines)} = {text}")
                text = f"v{len(lines) - 1}"
            self.texts[node] = text

    def extent(self, extent: Extent) -> str:
        if extent == LAST_AXIS:
            return f"(1, *{identifier(self.interface.operator.outputs[0].name)}_shape)[-1]"
        return self.interface.spell(extent.expression)

    def columns(self, window: Window) -> str:
        if window.start == ZERO and window.width == self.program.layout.columns[window.tensor]:
            return ""
        return f".narrow(-1, {self.extent(window.start)}, {self.extent(window.width)})[...]"

    def tensor(self, node: Node) -> str:
        text = self.texts[node]
        return (
            f"torch.tensor({text}, dtype={TYPES[node.type]})"
            if node.op == "const" and node.type != "str"
            else text
        )

    def spell(self, node: Node) -> str:
        if not node.args:
            return self.leaf(node)
        args = [self.tensor(arg) for arg in node.args]
        if node.op in _INFIX:
            plain = [
                args[0] if node.args[1].op == "const" else self.texts[node.args[0]],
                self.texts[node.args[1]],
            ]
            nested = [
                arg.op in _INFIX and not text.isidentifier()
                for arg, text in zip(node.args, plain, strict=True)
            ]
            text = f" {_INFIX[node.op]} ".join(
                f"({t})" if n else t for t, n in zip(plain, nested, strict=True)
            )
            return f"torch.tensor({text})" if node.args[0].type == "str" else text
        if node.op == "sum" and node.is_integer:
            return f"torch.sum({args[0]}, dim=-1, keepdim=True, dtype={TYPES[node.type]})"
        if node.op in ("from_int", "to_int", "narrow"):
            inner = args[0] if args[0].isidentifier() else f"torch.as_tensor({args[0]})"
            inner = rounded(args[0], node.value) if node.op == "to_int" else inner
            through = f".to(torch.{node.value.name})" if node.op == "narrow" else ""
            return f"{inner}{through}.to({TYPES[node.type]})"
        return FUNCTIONS[node.op].torch.format(*args)

    def leaf(self, node: Node) -> str:
        if node.op == "const":
            return literal(node.value)
        if node.type == "str":
            return identifier(node.value)
        if node.op != "load":
            text = identifier(node.value) if node.op == "name" else self.extent(node.value)
            return f"torch.tensor({text}, dtype={TYPES[node.type]})"
        return self.load(node)

    def load(self, node: Node) -> str:
        name = node.value.tensor
        tensor = next((each for each in self.interface.operator.inputs if each.name == name), None)
        text = identifier(name)
        if tensor and tensor.optional:
            is_whole = not self.columns(node.value) and node.value.width == ONE
            shape = (
                "()"
                if self.program.layout.free or is_whole
                else f"({self.extent(self.program.layout.columns[name])},)"
            )
            text = f"given({text}, {shape}, {literal(tensor.default)})"
        text += "[..., None]" * (name in self.program.layout.dropped) + self.columns(node.value).removesuffix(
            "[...]"
        )
        return f"{text}.to({TYPES[node.type]})"
