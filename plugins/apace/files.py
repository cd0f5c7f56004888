"""One case as files in upstream's layout: raw arrays in input/RANK/ and output/RANK/."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from opreg.backend import Array, Case, numpy_dtype
from opreg.errors import UserError
from opreg.model import Variant

GOLDEN = "output/{rank}/cpu_output.bin"
RESULT = "output/{rank}/npu_out.bin"

_NAMES = {"scale_a": "scaleA", "scale_b": "scaleB"}


class Files:
    def __init__(self, folder: Path, case: Case, variant: Variant) -> None:
        self._folder, self._case, self._variant = folder, case, variant
        self._inputs = {n: f"input/{{rank}}/input_{_NAMES.get(n, n)}.bin" for n in variant.dtypes if n != "c"}

    def write_inputs(self, inputs: Mapping[str, Array | None]) -> None:
        for name, array in inputs.items():
            if array is not None:
                self.write(self._inputs[name], array)

    def read_inputs(self) -> dict[str, Array | None]:
        return {name: self.read(pattern, name) for name, pattern in self._inputs.items()}

    def write(self, pattern: str, array: Array) -> None:
        for rank, own in enumerate(array):
            path = self._folder / pattern.format(rank=rank)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(own.tobytes())

    def read(self, pattern: str, tensor: str) -> Array:
        """Raises UserError for a file that is missing, or that belongs to another case."""
        dtype, shape = self._variant.dtypes[tensor], self._case.binding.shapes[tensor] or ()
        size, parts = dtype.nbytes(math.prod(shape)), []
        for rank in range(self._case.ranks):
            path = self._folder / pattern.format(rank=rank)
            if not path.is_file():
                raise UserError(
                    f"{path} does not exist", remedy="`data` writes the inputs, and `run` the results"
                )
            if path.stat().st_size != size:
                remedy = f"{tensor}{list(shape)} in {dtype.name} takes {size:,}: give the case that it was made for"
                raise UserError(f"{path} has {path.stat().st_size:,} bytes", remedy=remedy)
            parts.append(np.frombuffer(path.read_bytes(), numpy_dtype(dtype)).reshape(shape))
        return np.stack(parts)
