"""An operator, as its registry file describes it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from .document import Document, KeyPath
from .errors import Location, Problem
from .expressions import Expression
from .hardware import DType, Soc

BUILT_IN_VALUES = ("cores", "ub_bytes", "ranks")
NZ = "nz"
GRADIENT = "grad_"  # before a tensor's name, it names that tensor's gradient


@dataclass(frozen=True)
class Shape:
    """Dimensions, after any number of leading axes if `batch` (written `...`)."""

    batch: bool
    dims: tuple[Expression, ...]

    def __str__(self) -> str:
        return f"[{', '.join(['...'] * self.batch + [dim.text for dim in self.dims])}]"


@dataclass(frozen=True)
class Tensor:
    """An input or an output. `dtype` is the name of a type or of another tensor.

    The `shape` of a list has one axis, the number of its members. Each call gives those shapes of their own.
    """

    name: str
    shape: Shape | None = None
    dtype: str | None = None
    domain: tuple[Expression, Expression] | None = None
    broadcast: bool = False
    optional: bool = False
    default: float | None = None
    tolerance: Mapping[str, Any] | None = None
    unique: bool = False  # the caller's promise that, as indices, its values in range differ
    is_list: bool = False
    format: str = "nd"  # only NZ changes where an element lies; the others name the axes


@dataclass(frozen=True)
class Attr:
    """A scalar argument of type int, float, bool, str, ints or floats. It is required if it has no default."""

    name: str
    type: str
    default: Any = None
    values: tuple[Any, ...] = ()


def attr_type(entry: Any) -> str | None:
    """The type that an entry of `attrs` states or implies. A bare number is a float."""
    keys = entry if isinstance(entry, Mapping) else {"default": entry}
    sample = keys.get("default", next(iter(keys.get("values", ())), None))
    return keys.get("type") or {bool: "bool", int: "float", float: "float", str: "str"}.get(type(sample))


@dataclass(frozen=True)
class Profile:
    """A named tiling. `options` holds the backend's keys; an operator without profiles has one, `default`."""

    name: str
    when: Expression | None = None
    socs: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Variant:
    """One choice of types and a profile. `name` names its unit, its symbols and its results.

    `dtypes` covers every tensor, in the operator's order. Of the variants that accept a call, the one of the
    lowest `order` runs.
    """

    name: str
    dtypes: Mapping[str, DType]
    profile: Profile
    order: int = 0
    socs: tuple[str, ...] = ()

    @property
    def dtype(self) -> DType:
        """The first tensor's type."""
        return next(iter(self.dtypes.values()))

    def allows(self, soc: Soc) -> bool:
        """Whether the `soc` keys of its dtypes and of its profile admit this chip."""
        return all(not names or any(map(soc.matches, names)) for names in (self.socs, self.profile.socs))


@dataclass(frozen=True)
class Defaults:
    """What a kind or a formula implies.

    `keys` are registry keys as a user would write them. The file's own are laid over them, tensor by tensor and
    attr by attr, and its `require` adds to theirs. Three more are for backends alone:

    - `dtype_defaults` gives the types of tensors left out of `dtypes` by the first tensor's type, as in
      `{"int8": {"c": "int32"}}`;
    - `require_reasons` says, by a condition's text, why a call must meet it;
    - `case_columns` adds columns to a CSV file of cases. For each of a column's values it holds the cells that this
      stands for, or the reason why such a row is skipped, as in `{"mode": {"1": {"dtype": "int8"}, "2": "no int4"}}`.

    `shape_rule` serves shapes that expressions cannot state. It names a `module:function` that takes (operator,
    input shapes by name, attrs by name) and returns the outputs' shapes by name, or raises UserError. Tensors
    without a `shape` are then unconstrained, and each variant checks them when it launches.

    With `infers_shapes`, tensors without a `shape` are unconstrained too, and the library gives those of the outputs.
    With `takes_storage`, the backend's units take tensor lists and formats other than ND.

    `archs` lists the architectures that can run the operator, if not all can. With `cube`, the `cores` of
    expressions counts cube cores instead of vector cores. `places` says where the file implies a key, for messages.

    `parsed` is the backend's own reading of the file, of any type. It becomes `Operator.parsed`, so that no later hook
    need read the document again. It lives only while planning: the process that checks finds None there.

    `backward` serves `backward: auto`. Given the operator, it returns registry keys of NAME_backward, or raises
    UserError. They are laid over the signature that opreg writes, and a key set to None is left out.
    """

    keys: Mapping[str, Any] = field(default_factory=dict)
    shape_rule: str | None = None
    archs: tuple[int, ...] = ()
    cube: bool = False
    places: Mapping[KeyPath, Location] = field(default_factory=dict)
    parsed: object = field(default=None, repr=False, compare=False)
    backward: Callable[[Operator], Mapping[str, Any]] | None = field(default=None, repr=False, compare=False)
    infers_shapes: bool = False
    takes_storage: bool = False


class Existing(NamedTuple):
    """An operator that a backend found in another tool's project. With `problems`, it cannot be imported.

    `keys` are those of its registry file, under the project's own names: `inputs`, `outputs`, `attrs`, `dtypes` as a
    list of maps that each name every tensor, then any others. They hold for `soc`, and for the chips that `socs`
    names as a `soc` key does. `case_lists` are files that `opreg import` reads. `notes` say what was left out.
    With `infers_shapes`, its keys leave the shapes to the operator.
    """

    name: str
    folder: Path
    keys: Mapping[str, Any] = MappingProxyType({})
    soc: Soc | None = None
    socs: tuple[str, ...] = ()
    case_lists: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    infers_shapes: bool = False


@dataclass(frozen=True)
class Operator:
    """A valid registry file. Each of the core's keys has a field.

    `document` locates them for messages, and its `data` holds every key as plain data, defaults included.
    `parsed` is what the backend made of its own keys: see `Defaults`.
    """

    name: str
    document: Document
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    attrs: tuple[Attr, ...]
    profiles: tuple[Profile, ...]
    variants: tuple[Variant, ...]
    require: tuple[Expression, ...] = ()
    shape_rule: str | None = None
    archs: tuple[int, ...] = ()
    cube: bool = False
    description: str = ""
    formula: str | None = None
    ranks: tuple[int, ...] = ()  # the counts to test; none for an operator of one device
    reference: str | None = None
    data: str | None = None  # the function that makes its test inputs
    cases: tuple[str | Mapping[str, Any], ...] = ()  # `standard`, a file's path, or one case
    case_columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    generate: int = 0
    tolerance: Mapping[str, Any] | None = None
    baseline: str | None = None
    defines: tuple[str, ...] = ()  # NAME or NAME=value
    includes: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    require_reasons: Mapping[str, str] = field(default_factory=dict)
    parsed: object = field(default=None, repr=False, compare=False)
    backward: str | None = None  # the operator that gives its gradient, which is NAME_backward for `auto`
    infers_shapes: bool = False
    # Asks the library for the shapes of `inferred_outputs`. Only an operator that has been built has one.
    inference: Callable[..., Any] | None = field(default=None, repr=False, compare=False)

    @property
    def backend(self) -> str:
        return str(self.document.data["backend"])

    @property
    def kind(self) -> str | None:
        return self.document.data.get("kind")

    @cached_property
    def waivers(self) -> tuple[str, ...]:
        """The items of `waive` as the host model spells them: `rule`, or `rule@file:line`."""
        items = self.document.data.get("waive", ())
        return tuple(f"{each['rule']}@{each['at']}" if "at" in each else each["rule"] for each in items)

    @property
    def folder(self) -> str:
        """Where its hand-written files are, from the project's root."""
        return f"operators/{self.name}"

    @cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        """The inputs, then the outputs: the order of the C arguments. One updated in place appears once."""
        return (*self.inputs, *(tensor for tensor in self.outputs if tensor.name not in self.in_place))

    @cached_property
    def in_place(self) -> frozenset[str]:
        """The names that are both an input and an output."""
        return frozenset(tensor.name for tensor in self.inputs) & {tensor.name for tensor in self.outputs}

    @cached_property
    def lists(self) -> tuple[Tensor, ...]:
        """Its tensors that are lists."""
        return tuple(tensor for tensor in self.tensors if tensor.is_list)

    @property
    def has_plain_storage(self) -> bool:
        """Whether each tensor is one row-major array in device memory."""
        return not any(tensor.is_list or tensor.format == NZ for tensor in self.tensors)

    @cached_property
    def inferred_outputs(self) -> tuple[Tensor, ...]:
        """Those whose shapes, or whose members' shapes, its own inference gives."""
        fresh = self.tensors[len(self.inputs) :] if self.infers_shapes else ()
        return tuple(tensor for tensor in fresh if tensor.is_list or not tensor.shape)

    @cached_property
    def dimensions(self) -> tuple[str, ...]:
        """The named dimensions of the inputs' shapes, in order of first use."""
        given = {*BUILT_IN_VALUES, *(attr.name for attr in self.attrs)}
        shapes = [tensor.shape for tensor in self.inputs if tensor.shape]
        return tuple(dict.fromkeys(n for s in shapes for dim in s.dims for n in dim.names if n not in given))

    def floats(self, tensors: Iterable[Tensor]) -> list[Tensor]:
        """Those of its tensors that are float in some variant, and so have a gradient."""
        return [t for t in tensors if any(each.dtypes[t.name].kind == "float" for each in self.variants)]

    def reason_for(self, condition: Expression) -> str:
        """Why a call must meet one of `require`, if the backend says."""
        return self.require_reasons.get(condition.text, "")

    def cores(self, soc: Soc) -> int:
        """The value of `cores` in its expressions."""
        return soc.cube_cores if self.cube else soc.vector_cores

    def built_in_values(self, soc: Soc, ranks: int = 1) -> dict[str, Any]:
        """What its expressions read beside dimensions and attrs."""
        return dict(zip(BUILT_IN_VALUES, (self.cores(soc), soc.ub_bytes, ranks), strict=True))
