"""The forms of the language that say something of axes: their arguments, and what to write for torch's methods.

As `opreg.formula.syntax` reads them, they are these nodes:

    a reduction, argmax, argmin, cumsum, concat    `value` is an Along, or None for the last axis. The axes stay.
    squeeze              drops those axes of its first operand again. The second is what was reduced.
    sorted, order        the values and the indices of an Ordering
    index                a subscript. `value` holds its Items, and the further operands are those that are tensors.
    store                (tensor, new value, index tensors...), with `value` = (Items, whether it adds)
    take_along_axis      (tensor, indices), along the axis in `value`
    scatter_add          (tensor, addends, indices), the same
    reshape, broadcast   to the Extents in `value`, of which Mark.REST is `...`
    permute              by the Along in `value`, in which Mark.REST is every axis that it does not name
    matmul               (a, b), or with `value` the product of the transpose of a
    arange               of the Extent in `value`
"""

from __future__ import annotations

import ast
from enum import Enum
from typing import NamedTuple

from opreg.errors import nearest
from opreg.formula.extents import Extent
from opreg.formula.functions import FUNCTIONS, REDUCTIONS, SHORTHANDS, SPELLINGS


class Mark(Enum):
    """What stands among axes or in a subscript, and is no number."""

    REST = "..."
    ALL = "axis=None"
    NEW = "None"
    TENSOR = "a tensor"


class Span(NamedTuple):
    """A slice as it is written."""

    start: Extent | None
    stop: Extent | None
    step: int = 1


class Ordering(NamedTuple):
    """A sort along `axis`, of which the first `keep` elements stay, or all of them."""

    axis: int
    keep: Extent | None
    descending: bool


Along = tuple[int | Mark, ...]
Item = Span | Extent | Mark

_SYNONYMS = {"dim": "axis", "dims": "axes", "keepdim": "keepdims", "index": "indices"}


class Form(NamedTuple):
    """The arguments that a function needs, and those that it may have, each with an example."""

    needs: tuple[str, ...]
    options: dict[str, str] = {}  # noqa: RUF012

    def bind(self, call: ast.Call) -> dict[str, ast.expr] | None:
        """The call's arguments by name, or None if they do not fit. The parts of a concat come as one list."""
        arguments = call.args
        if self.needs == ("parts",):
            match arguments:
                case [ast.List(elts=parts) | ast.Tuple(elts=parts), *rest]:
                    arguments = [ast.List(parts), *rest]
                case parts:
                    arguments = [ast.List(parts)]
            if len(parts) < 2:
                return None
        names = [*self.needs, *self.options]
        given = dict(zip(names, arguments, strict=False))
        given |= {_SYNONYMS.get(each.arg or "", each.arg or ""): each.value for each in call.keywords}
        is_whole = len(given) == len(arguments) + len(call.keywords)
        return given if is_whole and set(self.needs) <= set(given) <= set(names) else None


_AXIS = {"axis": "-1"}
_REDUCING = Form(("x",), {**_AXIS, "keepdims": "True"})
FORMS = {
    **dict.fromkeys((*sorted(REDUCTIONS), "argmax", "argmin"), _REDUCING),
    **{name: Form(("x",), _AXIS) if each.keeps_width else _REDUCING for name, each in SHORTHANDS.items()},
    "cumsum": Form(("x",), _AXIS),
    "concat": Form(("parts",), _AXIS),
    "topk": Form(("x", "k"), {**_AXIS, "largest": "True"}),
    "sort": Form(("x",), {**_AXIS, "descending": "False"}),
    "reshape": Form(("x", "shape")),
    "broadcast_to": Form(("x", "shape")),
    "permute": Form(("x", "axes")),
    "zeros": Form(("shape",)),
    "arange": Form(("n",)),
    "take_along_axis": Form(("x", "indices"), _AXIS),
    "scatter_add": Form(("x", "indices", "values"), _AXIS),
}
_PARAMETERS = {
    **{name: function.parameters for name, function in FUNCTIONS.items() if function.spellings},
    **{name: form.needs for name, form in FORMS.items()},
    "cast": ("x", "dtype"),
}
_SPELLINGS = {**SPELLINGS, "cat": "concat", "concatenate": "concat", "take_along_dim": "take_along_axis"}
_EXAMPLES = {"parts": "a, b", "shape": "[rows, cols]", "axes": "[1, 0]"}

# Functions that people look for, whose nearest name means something else.
RECIPES = {"square": "x * x", "log10": "ln(x) / ln(10)", "tan": "sin(x) / cos(x)", "reciprocal": "1 / x"}
RECIPES |= {**dict.fromkeys(("matmul", "mm", "bmm"), "x @ other"), "linear": "x @ weight.T + bias"}
# Torch's methods that convert, with the type that each gives.
_CASTS = {
    "float": "float32",
    "half": "float16",
    "bfloat16": "bfloat16",
    "bool": "bool",
    "int": "int32",
    "long": "int64",
}
# Torch's methods that take a shape or an order, spread out or as a list.
_OF_A_LIST = {"reshape": "reshape", "view": "reshape", "permute": "permute", "expand": "broadcast_to"}


def plain_name(spelling: str) -> str:
    """The name of the function that a formula calls by this one."""
    return _SPELLINGS.get(spelling, spelling)


def parameters_of(name: str) -> tuple[str, ...] | None:
    """The arguments that a function needs, or None if there is no such function."""
    return _PARAMETERS.get(name)


def usage(name: str) -> str:
    """A call of a function, with all that it takes."""
    options = [f"{key}={value}" for key, value in FORMS[name].options.items()] if name in FORMS else []
    return f"{name}({', '.join([*(_EXAMPLES.get(each, each) for each in _PARAMETERS[name]), *options])})"


def functions_near(name: str) -> str:
    """Every function is listed, as the nearest name may mean something else."""
    listing = f"choose from: {', '.join(sorted(_PARAMETERS))}"
    near = nearest(name, _PARAMETERS)
    return f'did you mean "{near}"? {listing}' if near else listing


def as_function(name: str, owner: ast.expr, call: ast.Call) -> str:
    """The remedy for one of torch's methods."""
    first = ast.unparse(owner)
    rest = [ast.unparse(each) for each in call.args]
    if name in ("max", "min") and (not rest or rest[0].lstrip("-").isdigit()):
        name = f"a{name}"
    if written := _as_view(name, owner, call):
        return f"write {written}"
    if name in FORMS:
        return _as_form(name, owner, call)
    if name in _CASTS:
        return f"write cast({first}, {_CASTS[name]})"
    if name in ("to", "astype") and rest:
        return f"write cast({first}, {rest[0].rpartition('.')[2]})"
    if name in RECIPES:
        return f"write {RECIPES[name]}, with {first} as x"
    if name in _PARAMETERS:
        is_plain = not call.keywords and 1 + len(rest) == len(_PARAMETERS[name])
        return f"write {name}({', '.join([first, *(rest if is_plain else _PARAMETERS[name][1:])])})"
    return f"a formula has operators and functions, as in exp(x) + 1\n{functions_near(name)}"


def _as_form(name: str, owner: ast.expr, call: ast.Call) -> str:
    form = FORMS[name]
    given = form.bind(ast.Call(call.func, [owner, *call.args], call.keywords))
    if given is None or form.needs[0] != "x" or name == "scatter_add":
        return f"write {usage(name)}"
    words = [ast.unparse(given[each]) for each in form.needs]
    words += [f"{each}={ast.unparse(given[each])}" for each in form.options if each in given]
    if "keepdims" in form.options and "axis" not in given:
        words.append("axis=None")
    note = SHORTHANDS[name].note if name in SHORTHANDS else ""
    return f"write {name}({', '.join(words)})" + (f": it {note}" if note else "")


def _as_view(name: str, owner: ast.expr, call: ast.Call) -> str:
    """What to write for a method that only moves elements, or nothing."""
    first = ast.unparse(owner)
    closed = ast.unparse(ast.Attribute(owner, "T")).removesuffix(".T")
    rest = [ast.unparse(each) for each in (*call.args, *(each.value for each in call.keywords))]
    if name in _OF_A_LIST:
        is_list = len(call.args) == 1 and isinstance(call.args[0], ast.List | ast.Tuple)
        return f"{_OF_A_LIST[name]}({first}, [{rest[0][1:-1] if is_list else ', '.join(rest)}])"
    match name, rest:
        case ("t", []) | ("transpose", ["-1", "-2"] | ["-2", "-1"]):
            return f"{closed}.T"
        case "transpose", _:
            return f"permute({first}, [...]), with every axis in its new place"
        case "contiguous" | "clone", _:
            return first
        case "flatten", []:
            return f"reshape({first}, [-1])"
        case "gather", [axis, indices]:
            return f"take_along_axis({first}, {indices}, axis={axis})"
        case "unsqueeze" | "squeeze" | "flip", [axis] if axis.lstrip("-") in set("01234567"):
            item = {"unsqueeze": "None", "squeeze": "0", "flip": "::-1"}[name]
            number = int(axis)
            items = [*[":"] * number, item] if number >= 0 else ["...", item, *[":"] * (-number - 1)]
            return f"{closed}[{', '.join(items)}]"
    return ""
