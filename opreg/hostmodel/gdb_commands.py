"""The gdb command `tensor`. gdb's own Python runs this file, so it imports nothing of opreg's."""

from __future__ import annotations

import math
import re
from typing import Any

import gdb

_SHOWN = 32  # values, unless the command gives a count
_ROW = 8
_SMALL_FLOAT = re.compile(r"opreg::host::SmallFloat<[^,]+, (\d+), (\d+), (true|false)>")


def _small_float(bits: int, exponent_bits: int, fraction_bits: int, has_infinity: bool) -> float:
    """A SmallFloat of model/numbers.h."""
    sign = -1 if bits >> (exponent_bits + fraction_bits) else 1
    top, full = 2**exponent_bits - 1, 2**fraction_bits - 1
    exponent, fraction = bits >> fraction_bits & top, bits & full
    if exponent == top and has_infinity:
        return math.nan if fraction else sign * math.inf
    if exponent == top and fraction == full:
        return math.nan
    if exponent:
        fraction += full + 1
    return sign * math.ldexp(fraction, max(exponent, 1) - top // 2 - fraction_bits)


def _text(element: Any) -> str:
    kind = element.type.strip_typedefs()
    if match := _SMALL_FLOAT.fullmatch(kind.name or ""):
        return f"{_small_float(int(element['bits']), int(match[1]), int(match[2]), match[3] == 'true'):.5g}"
    if kind.code == gdb.TYPE_CODE_FLT:
        return f"{float(element):.9g}"
    if kind.code == gdb.TYPE_CODE_STRUCT:
        return f"{int(element['bits']) & 0xFF:#04x}"
    return str(int(element))


def _local_data(address: Any) -> int:
    function = "((unsigned long (*)(int, unsigned))opregHostLocalData)"
    # The other cores must stay where they are while this one makes the call.
    before = gdb.parameter("scheduler-locking")
    gdb.execute("set scheduler-locking on")
    try:
        return int(
            gdb.parse_and_eval(f"{function}({int(address['logicPos'])}, {int(address['bufferAddr'])})")
        )
    finally:
        gdb.execute(f"set scheduler-locking {before}")


class TensorCommand(gdb.Command):  # type: ignore[misc]
    """Print the first values of a LocalTensor: tensor EXPRESSION[@COUNT]"""

    def __init__(self) -> None:
        super().__init__("tensor", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not gdb.selected_inferior().pid:
            raise gdb.GdbError("the kernel is not stopped: the case never reached that line")
        try:
            self._show(*argument.partition("@")[::2])
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None

    def _show(self, name: str, wanted: str) -> None:
        tensor = gdb.parse_and_eval(name)
        if tensor.type.strip_typedefs().code == gdb.TYPE_CODE_REF:
            tensor = tensor.referenced_value()
        kind = tensor.type.strip_typedefs().unqualified()
        if not (kind.name or "").startswith("AscendC::LocalTensor<"):
            raise gdb.GdbError(f"{name} is not a LocalTensor; try `print {name}`")
        element = kind.template_argument(0)
        size = int(tensor["address_"]["dataLen"]) // element.sizeof
        count = min(size, int(gdb.parse_and_eval(wanted)) if wanted else _SHOWN)
        data = _local_data(tensor["address_"])
        if not data:
            raise gdb.GdbError(f"{name} has no buffer at this line")
        values = gdb.Value(data).cast(element.pointer())
        print(f"{name}: the first {count} of {size} values")
        for start in range(0, count, _ROW):
            print(
                f"  [{start}] " + " ".join(_text(values[at]) for at in range(start, min(start + _ROW, count)))
            )


TensorCommand()
