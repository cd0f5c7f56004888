"""What the outputs should be, and how much honest rounding may move them."""

from __future__ import annotations

import contextlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opreg.checks.case import Case
from opreg.checks.data import Inputs
from opreg.checks.functions import blamed, call_by_name, load_function
from opreg.checks.subject import Subject
from opreg.errors import UserError, suggest
from opreg.runtime.errors import UnavailableError
from opreg.values.arrays import Array, float_info, widen
from opreg.values.storage import join_members, split_members

Arrays = Mapping[str, Array]

# What float32 arithmetic may add to the error, per unit of the terms that a result is made from.
ROUNDING = 8 * 2.0**-23
_NUDGE = 2.0**-22
_NUDGES = 4


class Expected(NamedTuple):
    """What a reference returns if it knows the size of the terms behind each output element.

    `magnitudes` gives them by output, such as `|a| @ |b|` for a product. It is called only if needed.
    """

    values: Any
    magnitudes: Callable[[], Any]


class Unsettled(Expected):
    """With `alternatives`, which gives the other `values` that float32 arithmetic may reach through an infinity."""

    alternatives: Callable[[], Iterable[Any]]

    def __new__(
        cls, values: Any, magnitudes: Callable[[], Any], alternatives: Callable[[], Iterable[Any]]
    ) -> Unsettled:
        made = super().__new__(cls, values, magnitudes)
        made.alternatives = alternatives
        return made


class Reference:
    """The exact outputs of one case, or zeros unless it `exists`.

    Raises UserError if the reference fails or returns the wrong thing.
    """

    def __init__(self, subject: Subject, case: Case, inputs: Inputs) -> None:
        self.subject, self.case, self.inputs = subject, case, inputs
        self.operator = subject.operator
        self.name: str | None = self.operator.reference
        self.formula = self.operator.formula is not None and not subject.manifest.harness.reference
        self._magnitudes: Callable[[], Any] | None = None
        self.exists = bool(self.name or self.formula or subject.manifest.harness.reference)
        if self.exists:
            self.values = self._evaluate(self._wide())
        else:
            self.values = {
                tensor.name: np.zeros(self._shape(tensor.name)) for tensor in self.operator.outputs
            }
        self.slack = cache(self._slack)
        self.alternatives = cache(self._alternatives)

    def _shape(self, name: str) -> tuple[int, ...]:
        return (self.case.ranks,) * bool(self.operator.ranks) + (self.case.binding.shapes[name] or ())

    def _wide(self) -> Inputs:
        return {name: None if array is None else widen(array) for name, array in self.inputs.items()}

    def _evaluate(self, inputs: Inputs) -> Arrays:
        with np.errstate(all="ignore"):
            if self.name:
                with self._blamed():
                    return self._by_output(self._values_of(self._call_named(self.name, inputs)))
            return self._by_output(self._values_of(self._call_own(inputs)))

    def _blamed(self) -> contextlib.AbstractContextManager[None]:
        folder = self.subject.manifest.root / self.operator.folder
        return blamed(self.name, folder) if self.name else contextlib.nullcontext()

    def _values_of(self, result: Any) -> Any:
        """Keeps the first magnitudes that a reference gives, which are those of the case's own inputs."""
        if not isinstance(result, Expected):
            return result
        self._magnitudes = self._magnitudes or result.magnitudes
        return result.values

    def _call_own(self, inputs: Inputs) -> Any:
        """The backend's definition, or else the formula."""
        subject = self.subject
        if subject.manifest.harness.reference:
            offered = {"operator": self.operator, "dtypes": subject.variant.dtypes, "inputs": inputs}
            offered |= {"attrs": self.case.attrs, "options": subject.options, "ranks": self.case.ranks}
            return call_by_name(pkgutil.resolve_name(subject.manifest.harness.reference), offered)
        from opreg.formula.reference import evaluate

        return evaluate(self.operator, subject.variant.dtypes, list(inputs.values()), self.case.attrs)

    def _call_named(self, name: str, inputs: Inputs) -> Any:
        lists = self.case.binding.members
        arguments: list[Any] = [
            split_members(array, lists[key]) if array is not None and key in lists else array
            for key, array in inputs.items()
        ]
        if ":" in name:
            function = load_function(self.subject.manifest.root / self.operator.folder, name)
            return function(*arguments, **self.case.attrs)
        function = _library_function(name)
        if name.startswith("torch."):
            arguments = list(map(_for_torch, arguments))
        return function(*arguments, **self.case.attrs)

    def _by_output(self, result: Any) -> Arrays:
        names = [tensor.name for tensor in self.operator.outputs]
        what = f"the reference {self.name or 'of ' + self.operator.name}"
        if by_name := isinstance(result, Mapping):
            result = tuple(result[name] for name in names if name in result)
        several = isinstance(result, tuple) or (isinstance(result, list) and len(names) > 1)
        lists = self.case.binding.members
        if len(names) == 1 and names[0] in lists and not by_name:
            several = False
        given = list(result) if several else [result]
        for index, name in enumerate(names[: len(given)]):
            if name in lists:
                given[index] = _joined(given[index], lists[name], f"{what} gave {name}")
        parts = [np.asarray(part) for part in given]
        if len(parts) != len(names) or any(part.dtype.kind in "OUSc" for part in parts):
            form = f"a tuple of real arrays: {', '.join(names)}" if names[1:] else f"{names[0]}, a real array"
            found = "None" if result is None else f"{len(parts)} value{'s' * (len(parts) != 1)}"
            raise UserError(f"{what} returned {found}", remedy=f"it must return {form}")
        arrays = {}
        for name, part in zip(names, parts, strict=True):
            shape = self._shape(name)
            if [n for n in part.shape if n != 1] != [n for n in shape if n != 1]:
                message = f"{what} gave {name} the shape {list(part.shape)}"
                raise UserError(message, remedy=f"the registry declares {list(shape)} for this case")
            arrays[name] = (part if part.dtype.kind in "iub" else part.astype(np.float64)).reshape(shape)
        return arrays

    def _alternatives(self) -> list[Arrays]:
        """Other values that are as right, where rounding decides among NaN and the infinities.

        Only a formula's steps are known well enough, and only where it is the definition.
        """
        if self.name:
            return []
        with np.errstate(all="ignore"):
            if not self.formula:
                own = self._call_own(self._wide())
                return list(map(self._by_output, own.alternatives())) if isinstance(own, Unsettled) else []
            from opreg.formula.reference import SIGNS, evaluate_strayed

            call = self.operator, self.subject.variant.dtypes, list(self._wide().values()), self.case.attrs
            return [self._by_output(evaluate_strayed(sign, *call)) for sign in SIGNS]

    def _slack(self) -> Arrays:
        """For each output element, the error that rounding on the way to it can cause."""
        with np.errstate(all="ignore"):
            slack = {name: np.nan_to_num(each, posinf=0.0) for name, each in self._rounding().items()}
            if self.name and not any(t.shape and not t.is_list for t in self.operator.tensors):
                # A formula beside a reference is only a method, and must not amplify its rounding.
                slack = {name: np.minimum(each, self._ceiling(name)) for name, each in slack.items()}
        return slack

    def _rounding(self) -> Arrays:
        if self.formula and not self._magnitudes:
            from opreg.formula.reference import magnitudes

            inputs = list(self._wide().values())
            bounds = magnitudes(self.operator, self.subject.variant.dtypes, inputs, self.case.attrs)
            # The bound is of first order, in units of 2**-24; four times that covers the rest.
            return {name: bound * 2.0**-22 for name, bound in self._by_output(bounds).items()}
        if self.name and self.subject.manifest.harness.reference:
            self._values_of(self._call_own(self._wide()))
        if self._magnitudes:
            with self._blamed():
                sizes = self._by_output(self._magnitudes())
            return {name: ROUNDING * np.abs(each) for name, each in sizes.items()}
        return {name: self._working_precision(name) * sizes for name, sizes in self._sensitivity().items()}

    def _working_precision(self, name: str) -> float:
        """A kernel that opreg cannot see into may hold a few intermediates in the tensor's own type."""
        dtype = self.subject.variant.dtypes[name]
        own = 2 * float(float_info(dtype).eps) if dtype.kind == "float" and dtype.size > 1 else 0.0
        fewest = max(1, min(values.size for values in self.values.values()))
        shapes = [array.shape for array in self.inputs.values() if array is not None]
        elementwise = all(np.prod(shape) <= fewest for shape in shapes)
        terms = 1 if elementwise else max(extent for shape in shapes for extent in (1, *shape))
        return max(own, ROUNDING * (2 + terms**0.5 / 8))

    def _sensitivity(self) -> Arrays:
        """The size of the terms behind each element, seen in how it moves when the inputs are nudged."""
        rng = np.random.default_rng(self.subject.seed)
        moves: dict[str, list[Array]] = {name: [] for name in self.values}
        for _ in range(_NUDGES):
            inputs = self._wide()
            for array in inputs.values():
                if array is not None and array.dtype.kind == "f":
                    array *= 1 + _NUDGE * rng.standard_normal(array.shape)
            for name, moved in self._evaluate(inputs).items():
                moves[name].append(np.abs(moved.astype(np.float64) - self.values[name]) / _NUDGE)
        sizes = {}
        for name, values in self.values.items():
            move = np.nan_to_num(np.fmax.reduce(moves[name]), posinf=0.0)
            exact = np.abs(values.astype(np.float64))
            # A move this large is a step of the function, such as a tie, and says nothing about rounding.
            step = move * _NUDGE > 2.0**-10 * np.max(exact, initial=0, where=np.isfinite(exact))
            sizes[name] = np.maximum(np.where(step, 0, move), exact)
        return sizes

    def _ceiling(self, name: str) -> Array:
        """Four roundings at the size of the largest operand, and more only in proportion to the result."""
        values = self.values[name]
        dtype = self.subject.variant.dtypes[name]
        unit = 2.0**-23 if self.formula or dtype.kind != "float" else float(float_info(dtype).eps)
        # 1 stands for the constants, as in exp(x) - 1.
        ceiling = np.fmax(16.0 * np.abs(values), 1)
        for array in self._wide().values():
            if array is not None:
                if not _broadcasts(array.shape, values.shape):
                    return np.full(values.shape, np.inf)
                ceiling = np.fmax(ceiling, np.abs(array))
        return np.asarray(4 * unit * ceiling)


def _for_torch(argument: Any) -> Any:
    import torch

    if isinstance(argument, list):
        return list(map(torch.from_numpy, argument))
    return None if argument is None else torch.from_numpy(argument)


def _joined(members: Any, shapes: Sequence[tuple[int, ...]], what: str) -> Array:
    """An output list as one flat array. Raises UserError unless it has these members."""
    remedy = f"this case needs a list of arrays, of the shapes {list(map(list, shapes))}"
    if not isinstance(members, list | tuple):
        raise UserError(f"{what} no list", remedy=remedy)
    found = [np.shape(member) for member in members]
    if found != list(shapes):
        raise UserError(f"{what} the members {list(map(list, found))}", remedy=remedy)
    return join_members(members)


def _broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    return len(shape) <= len(to) and all(a in (1, b) for a, b in zip(shape[::-1], to[::-1], strict=False))


def _library_function(name: str) -> Callable[..., Any]:
    package, _, rest = name.partition(".")
    try:
        found: Any = __import__(package)
    except ImportError:
        raise UnavailableError(f"the reference {name} needs {package}: pip install {package}") from None
    for part in rest.split("."):
        if not hasattr(found, part):
            raise UserError(f"there is no {name} to use as the reference", remedy=suggest(part, dir(found)))
        found = getattr(found, part)
    return found  # type: ignore[no-any-return]
