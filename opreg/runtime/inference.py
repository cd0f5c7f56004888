"""The shapes of a call's outputs, from the operator's own shape inference in its library."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

from ..model import Variant
from ..values.shapes import Extents, Members
from .library import DeviceTensor, Library
from .loading import Loadable


class Inference:
    """`Operator.inference`. It loads the library at its first call, and asks with this variant's dtypes."""

    def __init__(self, manifest: Loadable, variant: Variant) -> None:
        self._variant = variant
        self._manifest = manifest
        self._library: Library | None = None

    def __call__(
        self, shapes: Mapping[str, Extents | None], members: Members, attrs: Mapping[str, Any]
    ) -> tuple[dict[str, Extents], Members]:
        """The inferred outputs that are single tensors, and those that are lists. Raises UserError."""
        self._library = self._library or Library(self._manifest)
        tensors = {
            name: DeviceTensor(
                dtype.name,
                shapes[name],
                0,
                [DeviceTensor(dtype.name, each) for each in members.get(name, ())],
            )
            for name, dtype in self._variant.dtypes.items()
        }
        inferred = iter(self._library.infer(tensors, attrs))
        singles, lists = {}, {}
        for tensor in self._manifest.operator.inferred_outputs:
            if tensor.is_list:
                lists[tensor.name] = tuple(itertools.islice(inferred, len(members[tensor.name])))
            else:
                singles[tensor.name] = next(inferred)
        return singles, lists
