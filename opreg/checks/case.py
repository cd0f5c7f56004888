"""One case: from the map that describes it to the shapes of a legal call."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from opreg.errors import UserError, suggest
from opreg.hardware import Soc, find_dtype
from opreg.model import Operator, Tensor, Variant
from opreg.values.attrs import complete_attrs, split_items, whole_number
from opreg.values.shapes import Binding, Extents, Members, bind, given_values, leading_groups

Spec = Mapping[str, Any]

# Keys that only a backend's own cases hold. Inside one map, they cannot clash with an operator's names.
EXTRAS = "with"
MAX_CASE_BYTES = 8 * 2**30
_DEFAULT_ROWS = 3
_DEFAULT_MEMBERS = 3
_MAX_DERIVED_MEMBERS = 4096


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


def _case_groups(operator: Operator) -> list[list[Tensor]]:
    """The tensors that a case sizes together: also the members of lists, and inputs that an inference leaves free."""
    groups = leading_groups(operator)
    if not operator.lists and not operator.infers_shapes:
        return groups
    free = [replace(tensor, shape=None) for tensor in operator.inputs if tensor.is_list or not tensor.shape]
    return [group for group in groups if group[0].shape] + ([free] if free else [])


def count_names(operator: Operator) -> set[str]:
    """The dimensions that count the members of a list."""
    counts = [tensor.shape.dims[0] for tensor in operator.lists if tensor.shape]
    return {name for count in counts for name in count.names if name in operator.dimensions}


def open_axes(operator: Operator) -> tuple[str, ...]:
    """The names by which a case sizes the axes that the registry leaves unnamed.

    `rows` or `shape` stands for `...`. Tensors without a shape take `n`, `rows` and `cols`, or `shape`.
    """
    names: list[str] = []
    inputs = {tensor.name for tensor in operator.inputs}
    for group in _case_groups(operator):
        if any(tensor.name in inputs for tensor in group):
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
    given, members = _given_shapes(operator, spec)
    values |= {name: _extent(name, spec[name]) for name in operator.dimensions if name in spec}
    _solve(operator, {**given, **{name: (len(each),) for name, each in members.items()}}, values)
    for name in count_names(operator):
        values.setdefault(name, next(map(len, members.values()), _DEFAULT_MEMBERS))
    shapes = dict(given)
    for tensor in operator.inputs:
        if tensor.is_list and tensor.name not in given:
            own = members.get(tensor.name) or _derive_members(operator, tensor, spec, members, values)
            members[tensor.name] = own
            values[f"numel({tensor.name})"] = sum(map(math.prod, own))
        elif tensor.name not in given:
            shapes[tensor.name] = _derive(operator, tensor, spec, given, values)
            values[f"numel({tensor.name})"] = math.prod(shapes[tensor.name] or ())
    binding = bind(operator, shapes, attrs, soc, ranks, members)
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
    if isinstance(value, list | tuple) and any(isinstance(each, list | tuple) for each in value):
        return "+".join(map(_spell, value))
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


def _member_shapes(name: str, raw: Any) -> tuple[Extents, ...]:
    """From `[[3, 4], [5]]` or `3x4+5`. One shape alone is one member."""
    if isinstance(raw, str):
        raw = re.findall(r"[\[(][^\[\]()]*[\])]|[^\[\]()+,\s][^\[\]()+]*", raw) or [raw]
    elif not isinstance(raw, list | tuple) or not any(isinstance(each, list | tuple) for each in raw):
        raw = [raw]
    return tuple(_extents(name, each) for each in raw)


def _given_shapes(
    operator: Operator, spec: Spec
) -> tuple[dict[str, Extents | None], dict[str, tuple[Extents, ...]]]:
    """The single tensors and the absent ones, and then the members of lists."""
    shapes = spec.get("shapes") or {}
    inputs = [tensor.name for tensor in operator.inputs]
    if not isinstance(shapes, Mapping):
        raise UserError("`shapes` is not a map", remedy=f"write shapes: {{{inputs[0]}: [4, 8]}}")
    for name in shapes:
        if name not in inputs:
            raise UserError(f'{operator.name} has no input "{name}"', remedy=suggest(str(name), inputs))
    lists = [tensor.name for tensor in operator.lists if shapes.get(tensor.name) is not None]
    singles = {name: raw for name, raw in shapes.items() if name not in lists}
    return (
        {name: None if raw is None else _extents(name, raw) for name, raw in singles.items()},
        {name: _member_shapes(name, shapes[name]) for name in lists},
    )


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


def _derive_members(
    operator: Operator, tensor: Tensor, spec: Spec, lists: Members, values: Spec
) -> tuple[Extents, ...]:
    """Those of another list that has as many, or else members of the case's shape.

    If every output is a list too, the operator takes each member on its own, so their lengths are made to differ.
    """
    assert tensor.shape is not None
    [count] = tensor.shape.dims
    shape = _leading(operator, replace(tensor, shape=None), spec, {})
    if all(name in values for name in count.names):
        number = int(count.evaluate(values))
        if number > _MAX_DERIVED_MEMBERS:
            message = f"{tensor.name} would have {number:,} members"
            raise UserError(message, remedy=f"a case gives a list {_MAX_DERIVED_MEMBERS:,} at most")
        if alike := next((each for each in lists.values() if len(each) == number), None):
            return alike
        if shape and all(each.is_list for each in operator.outputs):
            return tuple((*shape[:-1], -(-shape[-1] // part)) for part in range(1, number + 1))
        if shape is not None:
            return (shape,) * number
    message = f"the case does not give the members of {tensor.name}"
    raise UserError(message, remedy=f"add shapes: {{{tensor.name}: [[4, 8], [5]]}}")


def _leading(
    operator: Operator, tensor: Tensor, spec: Spec, given: Mapping[str, Extents | None]
) -> Extents | None:
    if tensor.shape and not tensor.shape.batch:
        return ()
    group = next((group for group in _case_groups(operator) if tensor in group), None)
    if group is None:
        return None
    axes = open_axes(operator)
    if "shape" in axes and "shape" in spec:
        return _extents("shape", spec["shape"])
    names = ["rows"] if tensor.shape else ["rows", "cols", "n"]
    if named := tuple(_extent(name, spec[name]) for name in names if name in axes and name in spec):
        return named
    if tensor.optional and operator.infers_shapes and not tensor.shape:
        return None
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
