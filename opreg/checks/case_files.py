"""One case's tensors as raw arrays, with a file for each tensor and rank."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal

import numpy as np

from opreg.checks.case import Case
from opreg.checks.subject import Subject
from opreg.errors import UserError
from opreg.values.arrays import Array, numpy_dtype

Role = Literal["input", "golden", "result"]
# The path of a file inside the case's folder, from its role, its tensor's name and its rank.
Layout = Callable[[Role, str, int], str]


class CaseFiles:
    """The files of one case in `folder`. An absent input has none."""

    def __init__(self, folder: Path, layout: Layout, subject: Subject, case: Case) -> None:
        self._folder, self._layout, self._subject, self._case = folder, layout, subject, case

    def write(self, role: Role, arrays: Mapping[str, Array | None]) -> None:
        for tensor, array in arrays.items():
            if array is None:
                continue
            for rank, own in enumerate(array if self._subject.operator.ranks else [array]):
                path = self._folder / self._layout(role, tensor, rank)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(own.tobytes())

    def read(self, role: Role, tensors: Iterable[str]) -> dict[str, Array]:
        """Those that the case has. Raises UserError for a file that is missing, or that belongs to another case."""
        arrays = {}
        for tensor in tensors:
            if (shape := self._case.binding.shapes[tensor]) is not None:
                parts = [self._read(role, tensor, shape, rank) for rank in range(self._case.ranks)]
                arrays[tensor] = np.stack(parts) if self._subject.operator.ranks else parts[0].copy()
        return arrays

    def _read(self, role: Role, tensor: str, shape: tuple[int, ...], rank: int) -> Array:
        path, dtype = self._folder / self._layout(role, tensor, rank), self._subject.variant.dtypes[tensor]
        size = dtype.nbytes(math.prod(shape))
        if not path.is_file():
            raise UserError(
                f"{path} does not exist", remedy="`data` writes the inputs, and `run` the results"
            )
        if path.stat().st_size != size:
            remedy = (
                f"{tensor}{list(shape)} in {dtype.name} takes {size:,}: give the case that it was made for"
            )
            raise UserError(f"{path} has {path.stat().st_size:,} bytes", remedy=remedy)
        return np.frombuffer(path.read_bytes(), numpy_dtype(dtype)).reshape(shape)
