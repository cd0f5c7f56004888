"""Prints steps for people, in no backend's language."""

from __future__ import annotations

from collections.abc import Iterable

from opreg.formula.graph import Level, Node
from opreg.formula.tile.ir import Condition, Operand, Register, Step


def tile_text(steps: Iterable[Step]) -> list[str]:
    """A line for each step, such as `%2: float32 tile = mul(xIn, %1) if present(weight)`."""
    numbers: dict[Register, int] = {}

    def spell(operand: Operand) -> str:
        if isinstance(operand, Register):
            return operand.home or f"%{numbers.setdefault(operand, len(numbers) + 1)}"
        if not isinstance(operand, Node):
            return operand.name if operand.subject is None else f"{operand.name}({operand.subject})"
        return f"{operand.op}({', '.join(map(brief, operand.args))})" if operand.args else str(operand.value)

    def brief(node: Node) -> str:
        return f"{node.op}(...)" if node.args else str(node.value)

    def asked(condition: Condition) -> str:
        return spell(condition.test) if condition.holds else f"not {spell(condition.test)}"

    lines = []
    for step in steps:
        result = step.result
        operands = (result.test, *result.choices) if result.test else step.operands
        shape = "column" if result.level == Level.ROW else "line" if result.thin or result.repeats else "tile"
        line = f"{spell(result)}: {result.dtype.name} {shape} = {step.op}({', '.join(map(spell, operands))})"
        lines.append(f"{line} if {' and '.join(map(asked, step.guard))}" if step.guard else line)
    return lines
