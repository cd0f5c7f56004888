"""The table of Ascend C's calls. The core expands every other operation into these.

In a spelling, `{count}` is the number of values in the result, and `{0:T}` is a tensor's bits as the type T. `{shape}`
is the result's rows and their pitch.
"""

from __future__ import annotations

from collections.abc import Iterator

from opreg.backend import ONE, Instruction, Level, Node, Program, Target, legalise

_HALF, _FLOAT, _INT32, _INT64 = ("float16",), ("float32",), ("int32",), ("int64",)

# Each with its form for a scalar as the second operand, if it has one.
_ARITHMETIC = {
    "add": ("Add", "Adds"),
    "sub": ("Sub", ""),
    "mul": ("Mul", "Muls"),
    "max": ("Max", "Maxs"),
    "min": ("Min", "Mins"),
}
# The enumerators of Op, in opreg/formula/strided.h.
_STRIDED = {name: name.upper() for name in ("Add", "Sub", "Mul", "Div", "Max", "Min")}
_STRIDED |= {"FusedMulAdd": "FUSED_MUL_ADD"}
OF_ONE_FLOAT = {"abs": "Abs", "relu": "Relu", "exp": "Exp", "ln": "Ln", "sqrt": "Sqrt"}
# High-level calls, with their operands and the floats of scratch for each element (Get*TmpBufferFactorSize).
_LIBRARY = {
    "erf": ("Erf", "t", 3),
    "near_sin": ("Sin", "t", 3),
    "near_cos": ("Cos", "t", 3),
    "pow": ("Power", "tt", 4),
}
# These are in opreg/formula/serial_integers.h. They serve for int64.
_ON_SCALAR_UNIT = {
    "bitand": "BitAnd",
    "bitor": "BitOr",
    "quotient": "Quotient",
    "shift_up": "ShiftUp",
    "shift_down": "ShiftDown",
}
ON_MASKS = {"and": "And", "or": "Or", "not": "Not"}
COMPARE_MODES = {"lt": "LT", "le": "LE", "gt": "GT", "ge": "GE", "eq": "EQ", "ne": "NE"}
ROUND_MODES = {"round": "RINT", "floor": "FLOOR", "ceil": "CEIL"}
# The struct of opreg/formula/reduce.h for each reduction, and the calls that it makes.
_REDUCERS = {
    "sum": ("Sum", "Add", "BlockReduceSum", "WholeReduceSum"),
    "amax": ("Greatest", "Max", "BlockReduceMax", "WholeReduceMax"),
    "amin": ("Smallest", "Min", "BlockReduceMin", "WholeReduceMin"),
}
# These are in opreg/formula/host_scalars.h.
ON_HOST = {
    **{op: name for op, (name, _) in _ARITHMETIC.items()},
    **_ON_SCALAR_UNIT,
    **ON_MASKS,
    "lt": "Lt",
    "le": "Le",
    "gt": "Gt",
    "ge": "Ge",
    "eq": "Eq",
    "ne": "Ne",
    "where": "Where",
    "neg": "Neg",
    "abs": "Abs",
    "div": "Div",
    "pow": "Pow",
    "exp": "Exp",
    "ln": "Ln",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
    "erf": "Erf",
    "sin": "Sin",
    "cos": "Cos",
    "round": "Round",
    "floor": "Floor",
    "ceil": "Ceil",
}


def _fields(count: int, view: str = "") -> str:
    return ", ".join(f"{{{index}:{view}}}" for index in range(count))


def _call(op: str, name: str, operands: str, dtypes: tuple[str, ...], arguments: str = "") -> Instruction:
    arguments = arguments or f"{_fields(len(operands) + 1)}, {{count}}"
    return Instruction(op, f"AscendC::{name}({arguments})", operands, dtypes, (name,))


def _serial(
    op: str, name: str, operands: str, dtypes: tuple[str, ...], arguments: str = "", header: str = "serial.h"
) -> Instruction:
    """A loop on the scalar unit."""
    arguments = arguments or f"{_fields(len(operands) + 1)}, {{count}}"
    spelling, calls = f"formula::serial::{name}({arguments})", ("GetValue", "SetValue")
    return Instruction(op, spelling, operands, dtypes, calls, serial=True, needs=header)


def helper(name: str, calls: tuple[str, ...], arguments: str, header: str = "") -> Instruction:
    """A function of a header in opreg/formula/, which makes these `calls`. One that calls Brcb gets `blocks_`."""
    return Instruction(name, f"formula::{name}({arguments})", calls=calls, overlaps=False, needs=header)


def _strided(op: str, name: str, operands: str, dtypes: tuple[str, ...]) -> Instruction:
    """A call of which one operand repeats. One that has three operands writes over the first."""
    fields = [
        f"formula::EachRow({{{index}}}, blocks_, tile.rows)" if letter == "r" else f"{{{index}}}"
        for index, letter in enumerate(operands, 1)
    ]
    sources = ", ".join(fields[-2:])
    spelling = f"formula::Apply<formula::Op::{_STRIDED[name]}>({{0}}, {sources}, {{shape}})"
    calls = ("Brcb", name) if "r" in operands else (name,)
    return Instruction(op, spelling, operands, dtypes, calls, needs="strided.h")


def _arithmetic() -> Iterator[Instruction]:
    for op, (name, with_scalar) in {**_ARITHMETIC, "div": ("Div", "")}.items():
        dtypes = _FLOAT if op == "div" else _FLOAT + _INT32
        if with_scalar:
            yield _call(op, with_scalar, "ts", dtypes)
            yield _serial(op, with_scalar, "ts", _INT64)
        for operands in ("tr", "tl") if with_scalar else ("tb", "bt", "tr", "rt", "tl"):
            yield _strided(op, name, operands, dtypes)
        yield _call(op, name, "tt", _HALF + dtypes)
        if op != "div":
            yield _serial(op, name, "tt", _INT64)
    yield _call("add_product", "Axpy", "tts", _FLOAT, "{0}, {2}, {3}, {count}")
    yield _call("add_product", "MulAddDst", "ttt", _FLOAT, "{0}, {2}, {3}, {count}")
    yield _call("mul_add", "FusedMulAdd", "ttt", _FLOAT, "{0}, {2}, {3}, {count}")
    for operands in ("ttb", "tlt", "ttl", "tll"):
        yield _strided("mul_add", "FusedMulAdd", operands, _FLOAT)
    yield _call("add_relu", "AddRelu", "tt", _FLOAT)
    yield _call("sub_relu", "SubRelu", "tt", _FLOAT)
    for op, name in OF_ONE_FLOAT.items():
        yield _call(op, name, "t", _HALF + _FLOAT)
    for op, mode in ROUND_MODES.items():
        yield _call(op, "Cast", "t", _FLOAT, f"{{0}}, {{1}}, AscendC::RoundMode::CAST_{mode}, {{count}}")
    for op, (name, operands, floats) in _LIBRARY.items():
        call = _call(op, name, operands, _FLOAT, f"{_fields(len(operands) + 2)}, {{count}}")
        yield call._replace(scratch=32 * floats, overlaps=False)


def _bitwise() -> Iterator[Instruction]:
    # On Atlas A2, And, Or and Not take only 16-bit types.
    for op, name in ON_MASKS.items():
        operands = "t" if op == "not" else "tt"
        words = f"{_fields(len(operands) + 1, 'uint16_t')}, formula::MaskWords({{count}})"
        yield _call(op, name, operands, ("mask",), words)
    for op, name in (("bitand", "And"), ("bitor", "Or")):
        yield _call(op, name, "tt", _INT32, f"{_fields(3, 'uint16_t')}, formula::HalfWords({{count}})")
    yield _call("shift_down", "ShiftRight", "ts", _INT32)
    for op, name in _ON_SCALAR_UNIT.items():
        for operands in ("ts", "st", "tt"):
            function = f"Each<formula::serial::{name}>"
            yield _serial(op, function, operands, _INT64, header="serial_integers.h")


def _conditions() -> Iterator[Instruction]:
    for op, mode in COMPARE_MODES.items():
        arguments = f"{_fields(3)}, AscendC::CMPMODE::{mode}, formula::WholeRepeats({{count}})"
        for name, operands in (("CompareScalar", "ts"), ("Compare", "tt")):
            yield _call(op, name, operands, _FLOAT + _INT32 if op == "eq" else _FLOAT, arguments)
            if op == "eq":
                yield _serial(op, name, operands, _INT64, arguments)
    scalar, tensor = (
        f"AscendC::SELMODE::VSEL_TENSOR_{each}_MODE, {{count}}" for each in ("SCALAR", "TENSOR")
    )
    yield _call("where", "Select", "tts", _FLOAT, f"{_fields(4)}, {scalar}")
    yield _call("where", "Select", "ttt", _FLOAT, f"{_fields(4)}, {tensor}")
    # Select moves bits unchanged, and on Atlas A2 takes only floats.
    yield _call("where", "Select", "ttt", _INT32, f"{{0:float}}, {{1}}, {{2:float}}, {{3:float}}, {tensor}")
    yield _serial("where", "Select", "ttt", _INT64, f"{_fields(4)}, {tensor}")


def _moves() -> Iterator[Instruction]:
    yield _serial("fill", "Duplicate", "s", _INT64)
    yield _call("fill", "Duplicate", "s", ())
    # A product keeps the sign of a zero, which a sum would lose.
    yield _call("copy", "Muls", "t", _FLOAT, "{0}, {1}, 1.0f, {count}")
    yield _call("copy", "Muls", "t", _INT32, "{0}, {1}, 1, {count}")
    yield _serial("copy", "Muls", "t", _INT64, "{0}, {1}, int64_t{{1}}, {count}")
    yield helper("Spread", ("Brcb", "Copy"), "{0}, {1}, blocks_, tile")._replace(op="spread", operands="r")
    exact, nearest = (
        f"{{0}}, {{1}}, AscendC::RoundMode::CAST_{mode}, {{count}}" for mode in ("NONE", "RINT")
    )
    yield _call("cast", "Cast", "t", (), exact)._replace(overlaps=False)
    yield _call("cast_nearest", "Cast", "t", (), nearest)._replace(overlaps=False)
    yield _serial("cast_serial", "Cast", "t", (), exact)._replace(overlaps=False)


def _reductions() -> Iterator[Instruction]:
    for op, (struct, combine, *on_floats) in _REDUCERS.items():
        call = helper(f"Reduce<formula::{struct}>", (*on_floats, combine), "{0}, {1}, {2}, {3}, tile")
        yield call._replace(op=op, operands="t", dtypes=_FLOAT, spare=True, overlaps=True)
        call = helper(f"ReduceIntegers<formula::{struct}>", (combine, "GetValue"), "{0}, {1}, {2}, tile")
        yield call._replace(op=op, operands="t", dtypes=_INT32 + _INT64, consumes=True)
    call = helper("ReduceIntegers<formula::Product>", ("Mul", "GetValue"), "{0}, {1}, {2}, tile", "scan.h")
    yield call._replace(op="prod", operands="t", consumes=True)


REPEAT_ROW = helper("RepeatRow", ("DataCopy",), "{0}, {1}, tile")._replace(op="repeat")
TARGET = Target(
    [*_arithmetic(), *_bitwise(), *_conditions(), *_moves(), *_reductions()],
    on_scalars=lambda node: node.op in ON_HOST or node.op in ("const", "from_int", "to_int", "narrow"),
    views=True,
)


def in_calls(program: Program, flat: bool) -> Program:
    """The same values, by operations that have calls. Every load is then of ELEMENT level."""

    def load(node: Node) -> Node:
        tile = Node("load", (), node.value, node.type, Level.ELEMENT, node.origin)
        if node.level == Level.ELEMENT or flat:
            return tile
        # A copy puts each row's value in a block of its own. Reducing that one column packs them.
        return Node("amax", (tile,), ONE, node.type, Level.ROW, node.origin)

    return legalise(program, TARGET, load)
