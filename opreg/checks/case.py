"""One case: from the map that describes it to the shapes of a legal call."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from opreg.errors import UserError, suggest
from opreg.hardware import Soc, find_dtype
from opreg.model import Operator, Tensor, Variant
from opreg.values.attrs import complete_attrs, split_items, whole_number
from opreg.values.shapes import Binding, Extents, bind, given_values, leading_groups

Spec = Mapping[str, Any]

# Keys that only a backend's own cases hold. Inside one map, they cannot clash with an operator's names.
EXTRAS = "with"
MAX_CASE_BYTES = 8 * 2**30
_DEFAULT_ROWS = 3


@dataclass(frozen=True)
class Case:
    """A legal call. `extras` may hold `fill`, `domain`, `tolerance` and `options`."""

    name: str
    binding: Binding
    attrs: Mapping[str, Any]
    ranks: int
    extras: Mapping[str, Any]

    @property
    def elements(self) -> int:
        return self.ranks * sum(math.prod(s) for s in self.binding.shapes.values() if s is not None)

    def size(self, variant: Variant) -> int:
        """The bytes of all its tensors, on all ranks."""
        shapes = self.binding.shapes.items()
        return self.ranks * sum(variant.dtypes[n].nbytes(math.prod(s)) for n, s in shapes if s is not None)

    def reaches(self, variant: Variant) -> bool:
        when = variant.profile.when
        return when is None or bool(when.evaluate(self.binding.values))


def open_axes(operator: Operator) -> tuple[str, ...]:
    """The names by which a case sizes the axes that the registry leaves unnamed.

    `rows` or `shape` stands for `...`. Tensors without a shape take `n`, `rows` and `cols`, or `shape`.
    """
    names: list[str] = []
    for group in leading_groups(operator):
        if any(tensor in operator.inputs for tensor in group):
            names += ["rows", "shape"] if group[0].shape else ["n", "rows", "cols", "shape"]
    taken = {*operator.dimensions, *(attr.name for attr in operator.attrs)}
    return tuple(name for name in dict.fromkeys(names) if name not in taken)


def case_keys(operator: Operator) -> tuple[str, ...]:
    """What a user's case may hold."""
    attrs = [attr.name for attr in operator.attrs]
    ranks = ["ranks"] if operator.ranks else []
    return (*operator.dimensions, *open_axes(operator), *attrs, *ranks, "shapes", "name", "dtype")


def has_dtype(spec: Spec, variant: Variant) -> bool:
    """Whether a case's `dtype`, which names the leading tensors' types as `dtype=` does, admits a variant."""
    wanted = spec.get("dtype")
    if not wanted:
        return True
    own = list(variant.dtypes.values())
    for text in map(str, wanted if isinstance(wanted, list) else [wanted]):
        named = [find_dtype(text)] if find_dtype(text) else [find_dtype(word) for word in text.split("_")]
        if named == own[: len(named)]:
            return True
    return False


def resolve(operator: Operator, soc: Soc, spec: Spec) -> Case:
    """Work out every shape of a case, and check it as a call. Raises UserError."""
    known = case_keys(operator)
    for key in spec:
        if key not in known and key != EXTRAS:
            raise UserError(f'a case of {operator.name} has no key "{key}"', remedy=suggest(str(key), known))
    attrs = complete_attrs(operator, {a.name: spec[a.name] for a in operator.attrs if a.name in spec})
    ranks = _extent("ranks", spec.get("ranks", min(operator.ranks, default=1)), least=1)
    values = given_values(operator, attrs, soc, ranks)
    given = _given_shapes(operator, spec)
    values |= {name: _extent(name, spec[name]) for name in operator.dimensions if name in spec}
    _solve(operator, given, values)
    shapes = dict(given)
    for tensor in operator.inputs:
        if tensor.name not in given:
            shapes[tensor.name] = _derive(operator, tensor, spec, given, values)
            values[f"numel({tensor.name})"] = math.prod(shapes[tensor.name] or ())
    binding = bind(operator, shapes, attrs, soc, ranks)
    for name in operator.dimensions:
        if name in spec and binding.values[name] not in (values[name], 0):
            message = f"the case sets {name} = {values[name]}, but its shapes give {binding.values[name]}"
            raise UserError(message, remedy="keep one of the two")
    return Case(spec_name(spec), binding, attrs, ranks, spec.get(EXTRAS, {}))


def spec_name(spec: Spec) -> str:
    """The case's own name, or else the text that `case=` reads back as the same case."""
    if spec.get("name") is not None:
        return str(spec["name"])
    items = {**(spec.get("shapes") or {}), **spec}
    hidden = ("shapes", "name", "dtype", EXTRAS)
    return ",".join(f"{key}:{_spell(value)}" for key, value in items.items() if key not in hidden) or "fixed"


def spec_from_cells(operator: Operator, cells: Mapping[str, str]) -> dict[str, Any]:
    """A case from text, by key, as in `case=` and in a CSV row. An input's name gives its shape."""
    inputs = {tensor.name for tensor in operator.inputs} - set(operator.dimensions)
    spec: dict[str, Any] = {key: text for key, text in cells.items() if key not in inputs}
    shapes = {key: None if text.lower() == "none" else text for key, text in cells.items() if key in inputs}
    return spec | {"shapes": shapes} if shapes else spec


def _spell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "x".join(map(str, value)) or "[]"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _extent(name: str, raw: Any, least: int = 0) -> int:
    try:
        if (value := whole_number(raw)) >= least:
            return value
    except ValueError:
        pass
    raise UserError(
        f"{name} cannot be {str(raw)[:60]!r}",
        remedy=f"write a whole number, {least} or more, in digits alone",
    )


def _extents(name: str, raw: Any) -> Extents:
    return tuple(_extent(f"an extent of {name}", item) for item in split_items(raw))


def _given_shapes(operator: Operator, spec: Spec) -> dict[str, Extents | None]:
    shapes = spec.get("shapes") or {}
    inputs = [tensor.name for tensor in operator.inputs]
    if not isinstance(shapes, Mapping):
        raise UserError("`shapes` is not a map", remedy=f"write shapes: {{{inputs[0]}: [4, 8]}}")
    for name in shapes:
        if name not in inputs:
            raise UserError(f'{operator.name} has no input "{name}"', remedy=suggest(str(name), inputs))
    return {name: None if raw is None else _extents(name, raw) for name, raw in shapes.items()}


def _solve(operator: Operator, given: Mapping[str, Extents | None], values: dict[str, Any]) -> None:
    """Add to `values` the dimensions that the given shapes determine."""
    values |= {f"numel({name})": 0 if s is None else math.prod(s) for name, s in given.items()}
    axes = [
        pair
        for tensor in operator.inputs
        if tensor.shape
        for pair in zip(reversed(tensor.shape.dims), reversed(given.get(tensor.name) or ()), strict=False)
    ]
    for dim, extent in axes * 2:
        unknown = [name for name in dim.names if name not in values]
        if len(unknown) == 1 and dim.is_linear_in(unknown[0]) and not dim.tensors:
            offset, at_one = (dim.evaluate({**values, unknown[0]: x}) for x in (0, 1))
            values[unknown[0]] = max(0, (extent - offset) // (at_one - offset)) if at_one != offset else 0
    for dim, extent in axes:
        for name in dim.names:
            if name not in values and (divisor := dim.divisor_of(name)):
                values[name] = extent * divisor


def _derive(
    operator: Operator, tensor: Tensor, spec: Spec, given: Mapping[str, Extents | None], values: Spec
) -> Extents | None:
    """The shape of an input that the case does not spell out."""
    dims = tensor.shape.dims if tensor.shape else ()
    needed = [name for dim in dims for name in (*dim.names, *(f"numel({t})" for t in dim.tensors))]
    missing = [name for name in dict.fromkeys(needed) if name not in values]
    leading = _leading(operator, tensor, spec, given)
    if leading is not None and not missing:
        return (*leading, *(int(dim.evaluate(values)) for dim in dims))
    if tensor.optional:
        return None
    remedy = f"add {', '.join(missing)}, or " if missing else "add "
    raise UserError(
        f"the case does not give the shape of {tensor.name}",
        remedy=f"{remedy}shapes: {{{tensor.name}: [...]}}",
    )


def _leading(
    operator: Operator, tensor: Tensor, spec: Spec, given: Mapping[str, Extents | None]
) -> Extents | None:
    if tensor.shape and not tensor.shape.batch:
        return ()
    group = next((group for group in leading_groups(operator) if tensor in group), None)
    if group is None:
        return None
    axes = open_axes(operator)
    if "shape" in axes and "shape" in spec:
        return _extents("shape", spec["shape"])
    names = ["rows"] if tensor.shape else ["rows", "cols", "n"]
    if named := tuple(_extent(name, spec[name]) for name in names if name in axes and name in spec):
        return named
    others = [
        shape[: len(shape) - len(each.shape.dims)] if each.shape else shape
        for each in sorted(group, key=lambda each: each.broadcast)
        if (shape := given.get(each.name)) is not None
    ]
    if others:
        return others[0]
    return (_DEFAULT_ROWS,) if tensor.shape else None


def spec_from_text(operator: Operator, text: str, known: Iterable[str]) -> dict[str, Any]:
    """The case that `case=rows:7,cols:4096` spells out. Any other text is a slip for one of the `known` names."""
    words = text.replace("：", ":").replace("，", ",").replace("=", ":").split(",")
    if not all(":" in word for word in words):
        raise UserError(f'{operator.name} has no case "{text}"', remedy=suggest(text, known))
    cells = {key.strip(): value.strip() for key, _, value in (word.partition(":") for word in words)}
    return spec_from_cells(operator, cells)
