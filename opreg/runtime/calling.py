"""Call a built operator on NumPy arrays: check them, choose the variant and make the outputs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import UserError, error_text, suggest
from ..model import Operator, Variant
from ..values.arrays import Array, numpy_dtype
from ..values.attrs import complete_attrs
from ..values.shapes import NO_LISTS, Members, bind
from .launcher import Call, Launcher
from .manifest import Manifest
from .results import check_out_shapes

Shapes = Mapping[str, Sequence[int] | None]


class DTypeError(UserError):
    """No variant takes the arrays' types."""


def check_names(operator: Operator, given: Iterable[str]) -> None:
    """Raises UserError for an input that is unknown, or required and not given."""
    known = [tensor.name for tensor in operator.inputs]
    names = list(given)
    for name in names:
        if name not in known:
            raise UserError(f'{operator.name} has no input "{name}"', remedy=suggest(name, known))
    for tensor in operator.inputs:
        if tensor.name not in names and not tensor.optional:
            raise UserError(f'{operator.name} needs the input "{tensor.name}"', remedy="it is not optional")


def matching_variants(manifest: Manifest, dtypes: Mapping[str, str]) -> list[Variant]:
    """The built variants whose tensors have these types, by NumPy's names. Raises DTypeError if none has."""
    variants = sorted(manifest.variants, key=lambda variant: variant.order)
    if found := [v for v in variants if all(v.dtypes[name].numpy == own for name, own in dtypes.items())]:
        # Variants may differ in their outputs alone. Those of the first must not depend on the shapes.
        return [variant for variant in found if variant.dtypes == found[0].dtypes]
    raise dtype_error(manifest, dtypes)


def dtype_error(manifest: Manifest, dtypes: Mapping[str, str], hint: str = "") -> DTypeError:
    given = ", ".join(f"{name}: {dtype}" for name, dtype in dtypes.items())
    taken = dict.fromkeys(", ".join(f"{n}: {v.dtypes[n].name}" for n in dtypes) for v in manifest.variants)
    choices = [f"  {each}" for each in list(taken)[:12]] + ["  ..."] * (len(taken) > 12)
    remedy = "\n".join(["it takes", *choices, hint])
    return DTypeError(f"{manifest.operator.name} does not take {given}", remedy=remedy)


def plan_call(
    manifest: Manifest,
    variants: Sequence[Variant],
    shapes: Shapes,
    attrs: Mapping[str, Any],
    refusal: Callable[[Call], str | None],
    members: Members = NO_LISTS,
) -> Call:
    """The call of the first variant that takes these shapes. Raises UserError."""
    operator = manifest.operator
    attrs = complete_attrs(operator, attrs)
    ranks, shapes = _split_ranks(operator, shapes)
    binding = bind(operator, shapes, attrs, manifest.soc, ranks, members)
    reasons = []
    for variant in variants:
        call, when = Call(variant, binding, attrs, ranks), variant.profile.when
        reason = f"it needs {when}" if when and not when.evaluate(binding.values) else refusal(call)
        if reason is None:
            return call
        reasons.append(f"{variant.name}: {reason}")
    given = ", ".join(f"{name} {list(shape)}" for name, shape in shapes.items() if shape is not None)
    raise UserError(f"no profile of {operator.name} takes {given}", remedy="\n".join(reasons))


def run_arrays(
    launcher: Launcher,
    inputs: Mapping[str, Array],
    attrs: Mapping[str, Any],
    types: Mapping[str, str] = {},
    shapes: Mapping[str, Sequence[int]] = {},
    members: Members = NO_LISTS,
) -> tuple[Call, dict[str, Array]]:
    """The call that ran, and new arrays for all outputs, those updated in place too.

    `types` and `shapes` are what the caller asks of outputs. A list is one flat array, and `members` has the shapes
    in each input list.
    """
    manifest = launcher.manifest
    operator = manifest.operator
    check_names(operator, inputs)
    variants = matching_variants(manifest, {**{n: a.dtype.name for n, a in inputs.items()}, **types})
    given_shapes = {name: array.shape for name, array in inputs.items()}
    call = plan_call(manifest, variants, given_shapes, attrs, launcher.refusal, members)
    dtypes = {name: numpy_dtype(dtype) for name, dtype in call.variant.dtypes.items()}
    plain: dict[str, Array | None] = dict.fromkeys(tensor.name for tensor in operator.inputs)
    plain |= {name: np.asarray(array, dtypes[name], order="C") for name, array in inputs.items()}
    outputs = {}
    for name in (tensor.name for tensor in operator.outputs):
        if (given := plain.get(name)) is not None:
            outputs[name] = given.copy()
        elif (shape := call.binding.shapes[name]) is not None:
            outputs[name] = np.zeros((call.ranks,) * has_ranks(operator) + shape, dtypes[name])
    check_out_shapes(shapes, {name: array.shape for name, array in outputs.items()})
    launcher.run(call, plain, outputs)
    return call, outputs


def has_ranks(operator: Operator) -> bool:
    """Whether its arrays have a leading rank axis."""
    return bool(operator.ranks)


def _split_ranks(operator: Operator, shapes: Shapes) -> tuple[int, Shapes]:
    if not has_ranks(operator):
        return 1, shapes
    given = {name: shape for name, shape in shapes.items() if shape is not None}
    counts = {name: shape[0] if shape else 0 for name, shape in given.items()}
    if len(set(counts.values())) != 1 or 0 in counts.values():
        found = ", ".join(f"{name} {list(shape)}" for name, shape in given.items())
        raise UserError(
            f"{operator.name} runs on several ranks, so every array needs the same leading rank axis",
            remedy=f"here they are {found}",
        )
    return next(iter(counts.values())), {name: shape[1:] for name, shape in given.items()}


@contextlib.contextmanager
def python_errors() -> Iterator[None]:
    """A refused call, as the exception that Python's callers expect."""
    try:
        yield
    except UserError as error:
        kind = TypeError if isinstance(error, DTypeError) else ValueError
        raise kind(error_text(error)) from None
