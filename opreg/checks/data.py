"""Seeded inputs for a case, inside each tensor's domain."""

from __future__ import annotations

import math
import pkgutil
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from opreg.checks.case import Case
from opreg.checks.declared import check_extras
from opreg.checks.functions import blamed, call_by_name, load_function
from opreg.checks.subject import Subject
from opreg.errors import UserError, suggest
from opreg.hardware import DType
from opreg.model import Tensor
from opreg.values.arrays import Array, bits, float_info, has_infinity, numpy_dtype, store, widen
from opreg.values.storage import join_members, split_members

Inputs = dict[str, Array | None]

DEFAULT_DOMAIN = (-5.0, 5.0)
# Uniform data over a wider domain would hold large values only.
_WIDEST_UNIFORM = 1000.0
# Without a declared domain, products of a few inputs must not underflow.
_DEFAULT_SMALLEST = 2.0**-14
# Data that the file has not vouched for, and the words for it. A failure on it is a warning.
EXPLORING_FILLS = {
    "large_values": "large values",
    "tiny_values": "tiny values",
    "constant_rows": "constant rows",
}
# Powers of two. float32 still holds a product of three such values, so a sound method survives them.
_EXPONENTS = {"large_values": (3, 40), "tiny_values": (-40, -14)}


class _Domain(NamedTuple):
    """The least and the greatest finite value that the type has inside the domain, and the rest of it."""

    low: Any
    high: Any
    specials: tuple[float, ...]
    declared: bool


def make_inputs(
    subject: Subject, case: Case, attempt: int = 0, given: Mapping[str, Array] | None = None
) -> Inputs:
    """The data depends on the seed and the case's name alone, so that `case=` repeats it. None is drawn for `given`."""
    operator = subject.operator
    check_extras(operator, case)
    rng = np.random.default_rng([subject.seed, attempt, zlib.crc32(case.name.encode(errors="replace"))])
    fill = case.extras.get("fill", "uniform")
    rank_axis = (case.ranks,) if operator.ranks else ()
    inputs: Inputs = dict.fromkeys(tensor.name for tensor in operator.inputs)
    domains = {}
    for tensor in operator.inputs:
        if given and tensor.name in given:
            inputs[tensor.name] = given[tensor.name]
        elif (shape := case.binding.shapes[tensor.name]) is not None:
            dtype, count = subject.variant.dtypes[tensor.name], case.ranks * math.prod(shape)
            flat = np.zeros(0, numpy_dtype(dtype))
            if count:
                domains[tensor.name] = _domain(subject, case, tensor, dtype)
                if fill in _EXPONENTS and not domains[tensor.name].declared:
                    flat = _draw_beyond(rng, domains[tensor.name], dtype, (case.ranks, *shape), fill)
                else:
                    flat = _draw(rng, domains[tensor.name], dtype, count, fill)
            inputs[tensor.name] = flat.reshape(rank_axis + shape)
    drawn = {
        name: (array, domains[name])
        for name, array in inputs.items()
        if array is not None and name in domains
    }
    if fill == "special":
        _plant_specials(rng, drawn)
    if fill == "constant_rows":
        _level_rows(drawn)
    for tensor in operator.inputs:
        if tensor.unique and tensor.name in drawn and subject.variant.dtypes[tensor.name].kind != "float":
            _make_unique(rng, *drawn[tensor.name])
    if name := subject.options.get("data"):
        _replace(subject, case, name, pkgutil.resolve_name(name), inputs, rng)
    if name := operator.data:
        _replace(
            subject, case, name, load_function(subject.manifest.root / operator.folder, name), inputs, rng
        )
    return inputs


def _domain(subject: Subject, case: Case, tensor: Tensor, dtype: DType) -> _Domain:
    ends = case.extras.get("domain", {}).get(tensor.name)
    if ends is None and tensor.domain:
        ends = [end.evaluate(case.binding.values) for end in tensor.domain]
    low, high = ends or DEFAULT_DOMAIN
    if dtype.kind == "float":
        info = float_info(dtype)
        least = _next_inside(max(low, float(info.min)), dtype, up=True)
        greatest = _next_inside(min(high, float(info.max)), dtype, up=False)
        infinite = [
            x for x in (math.inf, -math.inf) if has_infinity(dtype) and (not ends or low <= x <= high)
        ]
        specials = [0.0, -0.0] * (least <= 0 <= greatest) + infinite + [math.nan] * (not ends)
    else:
        limits = (0, 1) if dtype.kind == "bool" else (np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max)
        first, last = (min(max(end, limits[0]), limits[1]) for end in (low, high))
        least, greatest = math.ceil(first), math.floor(last)
        specials = [0] * (least <= 0 <= greatest)
    if not low <= least <= greatest <= high:
        raise UserError(
            f"the domain of {tensor.name}, [{low}, {high}], holds no finite {dtype.name} value",
            subject.operator.document.locate("inputs", tensor.name, "domain"),
            "widen it, or drop that dtype",
        )
    return _Domain(least, greatest, tuple(specials), ends is not None)


def _ordinal(value: float, dtype: DType) -> int:
    """The place of a value among those of its type, counted from zero."""
    pattern = int(bits(store([value], dtype))[0])
    sign = 1 << dtype.bits - 1
    return pattern if pattern < sign or dtype.name == "e8m0" else sign - pattern


def _from_ordinals(ordinals: Any, dtype: DType) -> Array:
    places = np.asarray(ordinals, np.int64)
    patterns = np.where(places < 0, (1 << dtype.bits - 1) - places, places)
    return patterns.astype(f"u{dtype.size}").view(numpy_dtype(dtype))


def _next_inside(end: float, dtype: DType, up: bool) -> float:
    nearest = float(store([end], dtype)[0])
    if nearest < end if up else nearest > end:
        return float(_from_ordinals([_ordinal(end, dtype) + (1 if up else -1)], dtype)[0])
    return nearest


def _draw(rng: np.random.Generator, domain: _Domain, dtype: DType, count: int, fill: str) -> Array:
    low, high = domain.low, domain.high
    if dtype.kind != "float":
        kind = np.uint8 if dtype.kind == "bool" else dtype.numpy
        whole: Array = rng.integers(low, high, count, kind, endpoint=True)
        if fill == "range":
            whole = np.clip(whole >> rng.integers(0, dtype.bits, count, kind), low, high).astype(kind)
        elif fill == "ends":
            edges = np.array([low, min(low + 1, high), max(high - 1, low), high], kind)
            whole = np.where(rng.random(count) < 0.5, rng.choice(edges, count), whole)
        return whole.astype(dtype.numpy)
    first, last = _ordinal(low, dtype), _ordinal(high, dtype)
    if fill == "ends":
        steps = np.arange(count) % min((count + 1) // 2, last - first + 1, 4096)
        places = np.where(np.arange(count) < (count + 1) // 2, first + steps, last - steps)
        return _from_ordinals(rng.permutation(places), dtype)
    if fill == "range":
        floor = 0 if domain.declared or dtype.name == "e8m0" else _ordinal(_DEFAULT_SMALLEST, dtype)
        places = rng.integers(first + floor, last - floor, count, endpoint=True)
        places += np.where(places < 0, -floor, floor)
        places[:2] = [first, last][:count]
        return _from_ordinals(places, dtype)
    if high - low > _WIDEST_UNIFORM:
        width = DEFAULT_DOMAIN[1] - DEFAULT_DOMAIN[0]
        near = min(max(0.0, low), high)
        reach = max(width / 2, abs(near))
        low, high = max(low, near - reach), min(high, near + reach)
    values = rng.random(count, np.float32) * np.float32(high - low) + np.float32(low)
    return store(np.clip(values, low, high), dtype)


def _draw_beyond(
    rng: np.random.Generator, domain: _Domain, dtype: DType, shape: tuple[int, ...], fill: str
) -> Array:
    """Large or tiny values for a tensor without a domain. `shape` starts with the ranks."""
    count = math.prod(shape)
    if dtype.kind == "bool" or (dtype.kind != "float" and fill == "tiny_values"):
        return _draw(rng, domain, dtype, count, "uniform")
    if dtype.kind != "float":
        limits = np.iinfo(dtype.numpy)
        whole = domain._replace(low=limits.min, high=limits.max)
        every_width, ends = (_draw(rng, whole, dtype, count, each) for each in ("range", "ends"))
        return np.where(rng.random(count) < 0.75, every_width, ends)
    info = float_info(dtype)
    bounds = math.log2(float(info.smallest_subnormal)), math.log2(float(info.max))
    low, high = np.clip(_EXPONENTS[fill], *bounds)
    # A row has one magnitude, or its largest value would hide the rest from a reduction.
    length = shape[-1] if len(shape) > 2 else 1
    scales = np.exp2(rng.uniform(low, high, (count // length, 1)))
    least = -1 if domain.low < 0 else 0.5
    return store((scales * rng.uniform(least, 1, (count // length, length))).reshape(-1), dtype)


def _make_unique(rng: np.random.Generator, array: Array, domain: _Domain) -> None:
    """Keep the promise of `unique`. What is left without a value of its own is -1, which no axis has."""
    flat = array.reshape(-1)
    low = max(domain.low, 0)
    places = rng.permutation(np.flatnonzero(flat >= 0))
    choices = min(max(domain.high - low + 1, 0), 2**62)
    values = rng.choice(choices, min(places.size, choices), replace=False)
    flat[places] = np.iinfo(array.dtype).max if array.dtype.kind == "u" else -1
    flat[places[: values.size]] = values + low


def _level_rows(inputs: Mapping[str, tuple[Array, _Domain]]) -> None:
    """Give every other row of the largest inputs one value, which is zero in one of them."""
    largest = max((array.size for array, _ in inputs.values()), default=0)
    for array, domain in inputs.values():
        if array.size == largest and array.ndim:
            rows = array.reshape(-1, array.shape[-1])
            rows[::2] = rows[::2, :1].copy()
            if len(rows) > 2 and 0 in domain.specials:
                rows[2] = 0


def _plant_specials(rng: np.random.Generator, inputs: Mapping[str, tuple[Array, _Domain]]) -> None:
    """Put each pairing of special values in a row of its own, where no other can hide it from a reduction."""
    largest = max((array.size for array, _ in inputs.values()), default=0)
    period = 1
    for array, domain in inputs.values():
        # A weight is part of every row, so a NaN in it would leave nothing to compare.
        values = [x for x in domain.specials if array.size == largest or math.isfinite(x)]
        values += [domain.low, domain.high] if domain.declared else []
        rows = array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
        count = len(rows) * 3 // 4
        if values and count:
            places = np.arange(count)
            choices = places // period if period * len(values) < count else rng.integers(0, 1000, count)
            choices = choices % (len(values) + 1)
            period *= len(values) + 1
            places = places[choices < len(values)]
            rows[places, places % rows.shape[1]] = np.array(values, array.dtype)[choices[places]]
            if array.size == largest and 0 in domain.specials:
                rows[-1] = 0


def _replace(
    subject: Subject, case: Case, name: str, function: Any, inputs: Inputs, rng: np.random.Generator
) -> None:
    """Let a `data` function replace some inputs."""
    operator, dtypes = subject.operator, subject.variant.dtypes
    lists = {key: members for key, members in case.binding.members.items() if key in inputs}
    wide: dict[str, Any] = {key: None if array is None else widen(array) for key, array in inputs.items()}
    wide |= {key: split_members(wide[key], members) for key, members in lists.items()}
    shapes: dict[str, Any] = {key: None if array is None else array.shape for key, array in inputs.items()}
    shapes |= lists
    offered = {"rng": rng, "inputs": wide, "shapes": shapes, "attrs": case.attrs, "dtypes": dtypes}
    offered |= {"operator": operator, "ranks": case.ranks, **case.attrs, **wide}
    offered |= {key: case.binding.values[key] for key in operator.dimensions}
    with blamed(name, subject.manifest.root / operator.folder):
        made = call_by_name(function, offered)
        if not isinstance(made, Mapping):
            remedy = f'return the inputs that it makes, by name: {{"{operator.inputs[0].name}": array}}'
            raise UserError(f"{name} returned {type(made).__name__}, not a dict", remedy=remedy)
        for key, values in made.items():
            if key not in inputs:
                raise UserError(f'{name} made "{key}", which is no input', remedy=suggest(str(key), inputs))
            if key in lists:
                if (found := tuple(np.shape(each) for each in values)) != lists[key]:
                    message = f"{name} made {key} with the members {list(map(list, found))}"
                    raise UserError(message, remedy=f"this case needs {list(map(list, lists[key]))}")
                inputs[key] = store(join_members(values), dtypes[key])
            elif shapes[key] is not None:
                inputs[key] = array = store(values, dtypes[key])
                if array.shape != shapes[key]:
                    message = f"{name} made {key} with shape {list(array.shape)}"
                    raise UserError(message, remedy=f"this case needs {list(shapes[key] or ())}")
