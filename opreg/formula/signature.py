"""What is declared around a formula: tensors, attrs and dimensions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors
from opreg.expressions import Expression
from opreg.formula.extents import LEADING, Dims, Extent
from opreg.model import Attr, Shape, Tensor, attr_type


class Axes(NamedTuple):
    """A shape: `dims`, after any number of leading axes if `batch`."""

    batch: bool
    dims: tuple[Extent, ...]

    @classmethod
    def of(cls, shape: Dims) -> Axes:
        batch = shape[:1] == (LEADING,)
        return cls(batch, shape[batch:])

    @property
    def shape(self) -> Dims:
        """With the leading axes as one, of extent LEADING."""
        return (LEADING, *self.dims) if self.batch else self.dims

    @property
    def key(self) -> list[str | int]:
        """As a user would write it."""
        dims: list[str | int] = [str(dim) if dim.terms else dim.constant for dim in self.dims]
        return ["...", *dims] if self.batch else dims

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.key))}]"


@dataclass(frozen=True)
class Signature:
    """The names that a formula is read with. Empty `inputs` or `outputs` are left to the formula."""

    inputs: tuple[Tensor, ...] = ()
    outputs: tuple[Tensor, ...] = ()
    attributes: tuple[Attr, ...] = ()
    check_indices: bool = False

    @cached_property
    def attrs(self) -> Mapping[str, str]:
        """Their types, by name."""
        return {attr.name: attr.type for attr in self.attributes}

    @cached_property
    def shapes(self) -> Mapping[tuple[str, str], Axes]:
        """The declared shapes, by section and name."""
        sections = {"inputs": self.inputs, "outputs": self.outputs}
        return {
            (section, tensor.name): Axes(tensor.shape.batch, tuple(map(Extent.of, tensor.shape.dims)))
            for section, tensors in sections.items()
            for tensor in tensors
            if tensor.shape
        }

    @cached_property
    def dimensions(self) -> tuple[str, ...]:
        """The names in the inputs' shapes, other than attrs."""
        dims = [dim for tensor in self.inputs if tensor.shape for dim in tensor.shape.dims]
        names = [name for dim in dims for name in dim.names if name not in self.attrs]
        return tuple(dict.fromkeys(names))

    def with_shapes(
        self, inputs: Iterable[str], outputs: Iterable[str], shapes: Mapping[str, Axes | None]
    ) -> Signature:
        """The signature that declares all of these tensors, with these shapes."""
        declared = {tensor.name: tensor for tensor in (*self.outputs, *self.inputs)}

        def tensor(name: str) -> Tensor:
            axes = shapes[name]
            shape = Shape(axes.batch, tuple(dim.expression for dim in axes.dims)) if axes else None
            return replace(declared.get(name, Tensor(name)), shape=shape)

        return replace(self, inputs=tuple(map(tensor, inputs)), outputs=tuple(map(tensor, outputs)))


def read_signature(document: Document) -> Signature:
    """What a registry file declares. Raises UserError for a shape outside the grammar."""
    problems: list[Problem] = []

    def tensors(section: str) -> Iterable[Tensor]:
        for name, entry in document.data.get(section, {}).items():
            keys = entry or {}
            try:
                shape = _read_shape(document, section, name, keys["shape"]) if "shape" in keys else None
            except UserError as error:
                problems.extend(error.problems)
                continue
            given = {key: keys[key] for key in ("broadcast", "optional", "default", "unique") if key in keys}
            yield Tensor(name, shape, **given)

    attrs = [
        Attr(name, attr_type(entry) or "float") for name, entry in document.data.get("attrs", {}).items()
    ]
    checked = document.data.get("check_indices", False)
    signature = Signature(tuple(tensors("inputs")), tuple(tensors("outputs")), tuple(attrs), checked)
    raise_errors(problems)
    return signature


def _read_shape(document: Document, section: str, name: str, items: Sequence[Any]) -> Shape:
    dims = [
        Expression.parse(item, document.locate(section, name, "shape", index))
        for index, item in enumerate(items)
        if index or item != "..."
    ]
    return Shape(len(dims) < len(items), tuple(dims))
