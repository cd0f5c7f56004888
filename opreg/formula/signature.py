"""What a registry file declares around its formula: tensors, attrs and dimensions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors
from opreg.expressions import Expression
from opreg.formula.extents import Extent
from opreg.model import attr_type


class Axes(NamedTuple):
    """A shape: `dims`, after any number of leading axes if `batch`."""

    batch: bool
    dims: tuple[Extent, ...]

    @property
    def key(self) -> list[str | int]:
        """As a user would write it."""
        dims: list[str | int] = [str(dim) if dim.terms else dim.constant for dim in self.dims]
        return ["...", *dims] if self.batch else dims

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.key))}]"


@dataclass(frozen=True)
class Signature:
    """`inputs` and `outputs` give each tensor's keys, or are None if left to the formula."""

    inputs: Mapping[str, Mapping[str, Any]] | None
    outputs: Mapping[str, Mapping[str, Any]] | None
    shapes: Mapping[tuple[str, str], Axes]  # by section and name
    attrs: Mapping[str, str]  # their types
    dimensions: tuple[str, ...]


def read_signature(document: Document) -> Signature:
    """Raises UserError for a shape outside the grammar."""
    attrs = {name: attr_type(entry) or "float" for name, entry in (document.data.get("attrs") or {}).items()}
    sections = {section: _tensors(document.data.get(section)) for section in ("inputs", "outputs")}
    shapes, names = {}, []
    problems: list[Problem] = []
    for section, tensors in sections.items():
        for name, keys in (tensors or {}).items():
            if (shape := keys.get("shape")) is None:
                continue
            items = shape if isinstance(shape, list | tuple) else [shape]
            try:
                dims = [
                    Expression.parse(item, document.locate(section, name, "shape", index))
                    for index, item in enumerate(items)
                    if index or item != "..."
                ]
            except UserError as error:
                problems += error.problems
                continue
            shapes[section, name] = Axes(len(dims) < len(items), tuple(map(Extent.of, dims)))
            names += [each for dim in dims for each in dim.names if section == "inputs" and each not in attrs]
    raise_errors(problems)
    return Signature(sections["inputs"], sections["outputs"], shapes, attrs, tuple(dict.fromkeys(names)))


def _tensors(section: Any) -> dict[str, Mapping[str, Any]] | None:
    if not section:
        return None
    if isinstance(section, Mapping):
        return {name: keys or {} for name, keys in section.items()}
    return {name: {} for name in ([section] if isinstance(section, str) else section)}
