"""What every generated script has around its kernel: `plan`, the wrapper, the golden and the test cases."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from opreg.backend import bind, given_values
from opreg.errors import UserError
from opreg.hardware import Soc
from opreg.model import Attr, Operator, Tensor, Variant

from ..keys import options_of
from .interface import MAX_RUNS, Interface, View
from .text import identifier, literal, mentions, needed, tidy

TEMPLATES = Path(__file__).with_name("templates")

_TOLERANCES = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 1e-4}
_STAND_INS = {"int": 1, "float": 1.0, "bool": False, "str": "", "ints": [1], "floats": [1.0]}


def script_name(operator: Operator, variant: Variant, dialect: str = "") -> str:
    return f"{variant.name}/{dialect}{'/' * bool(dialect)}example_{operator.name}.py"


def _example(attr: Attr) -> Any:
    return attr.default if attr.default is not None else next(iter(attr.values), _STAND_INS[attr.type])


def open_sizes(operator: Operator) -> list[str]:
    """What a test case gives: the dimensions, and `rows` and `cols` for axes that have no name."""
    unnamed = any(not tensor.shape for tensor in operator.inputs)
    batched = unnamed or any(tensor.shape and tensor.shape.batch for tensor in operator.inputs)
    lone = unnamed or (batched and not operator.dimensions)
    return ["rows"] * batched + [identifier(name) for name in operator.dimensions] + ["lanes"] * lone


def _case_shape(tensor: Tensor, interface: Interface) -> list[str]:
    lead = ["rows", "lanes"] if "lanes" in open_sizes(interface.operator) else ["rows"]
    if not tensor.shape:
        return lead
    return lead * tensor.shape.batch + [interface.spell(dim) for dim in tensor.shape.dims]


def legal_case(operator: Operator, soc: Soc, wanted: Mapping[str, int]) -> dict[str, int] | None:
    """The nearest sizes above the wanted ones that meet `require`, if any are near."""
    attrs = {attr.name: _example(attr) for attr in operator.attrs}
    for unit in (1, 2, 4, 8, 16, 32, 64, 128, 256):
        sizes = {key: -(-size // unit) * unit for key, size in wanted.items()}
        values = given_values(operator, attrs, soc) | {n: sizes[identifier(n)] for n in operator.dimensions}
        lead = [sizes[key] for key in ("rows", "lanes") if key in sizes]
        with contextlib.suppress(UserError, KeyError):
            shapes = {
                t.name: lead * t.shape.batch + [dim.evaluate(values) for dim in t.shape.dims]
                if t.shape
                else lead
                for t in operator.inputs
            }
            bind(operator, shapes, attrs, soc)
            return sizes
    return None


def row_cases(operator: Operator, rows: int, cols: int) -> list[tuple[str, dict[str, int]]]:
    """The four classes of case, for blocks of so many rows and columns."""
    keys = open_sizes(operator)
    last = {
        identifier(n) for t in operator.inputs if t.shape and t.shape.dims for n in t.shape.dims[-1].names
    }
    inner = [key for key in keys if key == "lanes" or (key in last and "lanes" not in keys)]
    return sized_cases(keys, [key for key in keys if key not in inner][:1], inner, rows, cols)


def sized_cases(
    keys: list[str], outer: list[str], inner: list[str], rows: int, cols: int
) -> list[tuple[str, dict[str, int]]]:
    """The same, where the `outer` keys count the rows and the `inner` ones the columns. Any other is small."""
    classes = {
        "aligned": (rows, cols),
        "one axis padded": (rows, cols - 3),
        "every axis padded": (rows + 3, cols + 5),
        "many blocks": (4 * rows, 5 * cols),
    }
    return [
        (label, {key: n if key in inner else m if key in outer else 2 for key in keys})
        for label, (m, n) in classes.items()
    ]


def _random(tensor: Tensor, variant: Variant, interface: Interface) -> str:
    dtype, shape = variant.dtypes[tensor.name], _case_shape(tensor, interface)
    low, high = ["0", "1"] if dtype.kind == "bool" else ["0" if dtype.kind == "uint" else "-5", "5"]
    if tensor.domain:
        low, high = ("" if mentions(end.text, "inf") else interface.spell(end) for end in tensor.domain)
        low, high = low or (f"{high} - 10" if high else "-5"), high or (f"{low} + 10" if low else "5")
    function = "distinct" if tensor.unique else "draw"
    return f"{function}(({', '.join(shape)}{',' * (len(shape) == 1)}), {low}, {high}, torch.{dtype.name})"


def _argument(view: View, optional: bool) -> str:
    """A caller's tensor, as the kernel's parameter."""
    name = identifier(view.tensor)
    name = f"present({name}, torch.{view.dtype.name}, device)" if optional else name
    return name + ".clone()" * view.is_copy + ".view(torch.uint8)" * (view.dtype.kind == "bool")


def frame(
    variant: Variant,
    interface: Interface,
    soc: Soc,
    blocks: str,
    cases: Iterable[tuple[str, Mapping[str, int]]],
) -> dict[str, Any]:
    """The context of script.py.j2. `blocks` is Python that chooses them."""
    operator = interface.operator
    tensors = {tensor.name: tensor for tensor in operator.tensors}
    quantities = [*interface.sizes.values(), *interface.scalars.values()]
    passed = [view for view in interface.views if view not in interface.results]
    solved = [*interface.shape_assignments(), ("lead", interface.lead)]
    returned = [
        ("sizes", _tuple(interface.sizes)),
        ("scalars", _tuple(interface.scalars)),
        ("shapes", f"[{', '.join(f'{identifier(tensor.name)}_shape' for tensor in operator.outputs)}]"),
        ("blocks", blocks),
    ]
    own = [f"{each.name} = {each.python}" for each in quantities if each.name != each.python]
    own += [f"{name} = {value}" for name, value in returned]
    attrs = [(identifier(attr.name), attr) for attr in operator.attrs]
    legal = [(label, legal_case(operator, soc, wanted) or wanted) for label, wanted in cases]
    return {
        "interface": interface,
        "function": _function_name(operator),
        "inputs": [identifier(tensor.name) for tensor in operator.inputs],
        "optional": [identifier(tensor.name) for tensor in operator.inputs if tensor.optional],
        "attrs": [name for name, _ in attrs],
        "attr_defaults": [name if a.default is None else f"{name}={literal(a.default)}" for name, a in attrs],
        "attr_examples": [(name, literal(_example(attr))) for name, attr in attrs],
        "plan": [*needed(solved, own), *own],
        "passed": [_argument(view, tensors[view.tensor].optional) for view in passed],
        "returned": [
            _result(interface, interface.writes[each.name], at) for at, each in enumerate(operator.outputs)
        ],
        "out_idx": [index for index, view in enumerate(interface.views) if view in interface.results],
        "case_keys": open_sizes(operator),
        "cases": [f"({literal(label)}, {', '.join(map(str, sizes.values()))})" for label, sizes in legal],
        "draws": [
            (identifier(tensor.name), _random(tensor, variant, interface)) for tensor in operator.inputs
        ],
        "tolerances": literal([_tolerance(variant, tensor) for tensor in operator.outputs]),
        "max_runs": MAX_RUNS,
        "source": literal(operator.document.file)[1:-1].replace("\\U0000002f", "/"),
        "flag": lambda key: (
            "cols"
            if key == "lanes"
            else key.rstrip("_")
            if f"{key[:-1]}" not in open_sizes(operator)
            else key
        ),
        "mentions": mentions,
        "tidy": tidy,
    }


def _tuple(names: Iterable[str]) -> str:
    listed = list(names)
    return f"({', '.join(listed)}{',' * (len(listed) == 1)})"


def _result(interface: Interface, view: View, index: int) -> str:
    if view not in interface.results:
        return identifier(view.tensor)
    result = "results" if len(interface.results) == 1 else f"results[{interface.results.index(view)}]"
    return f"{result}{'.view(torch.bool)' * (view.dtype.kind == 'bool')}.view(shapes[{index}])"


def _function_name(operator: Operator) -> str:
    """The operator's name, unless a variable of the script would hide it."""
    names = [*operator.dimensions, *(t.name for t in operator.tensors), *(a.name for a in operator.attrs)]
    variables = set(map(identifier, names))
    name = identifier(operator.name)
    while name in variables:
        name += "_op"
    return name


def _tolerance(variant: Variant, tensor: Tensor) -> tuple[float, float]:
    """rtol and atol. An integer that was rounded from a float may fall on the other side of a tie."""
    dtype = variant.dtypes[tensor.name]
    if dtype.kind == "float":
        return _TOLERANCES[dtype.name], _TOLERANCES[dtype.name]
    return 0, int(dtype.kind != "bool" and any(each.kind == "float" for each in variant.dtypes.values()))


def facts(
    operator: Operator, variant: Variant, interface: Interface, parts: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    """What `opreg explain` shows of any generated kernel. `parts` holds its statements, by who runs them."""
    text = "\n".join(line for lines in parts.values() for line in lines)
    quantities = [*interface.sizes.values(), *interface.scalars.values()]
    modes = sorted(set(re.findall(r"CAST_[A-Z]+", text)))
    return {
        "script": script_name(operator, variant),
        "mode": options_of(operator, variant).mode,
        "calls": sorted(set(re.findall(r"\bT\.(?:tile\.)?\w+(?=\()", text))),
        "call_sequence": {"language": "python", "parts": parts},
        "tiling_fields": [
            {"name": each.name, "type": each.type, "meaning": each.meaning} for each in quantities
        ],
        "casts": f"T.tile.cast with {', '.join(modes)}; floats are computed in float32" if modes else "none",
    }
