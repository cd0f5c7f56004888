"""A user's .npy files, as the arrays of a variant and back."""

from __future__ import annotations

import contextlib
import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..hardware import DType
from ..model import Variant
from ..values.arrays import Array, is_native, numpy_dtype, store
from .calling import dtype_error
from .manifest import Manifest

_SAVE = "save one array with numpy.save"


def read_array(path: Path) -> Array:
    """Raises UserError. Nothing is unpickled, and a header that promises more than the file holds is refused."""
    try:
        with path.open("rb") as stream:
            magic = stream.read(6)
        if magic != b"\x93NUMPY":
            kind = (
                "an archive, such as .npz or .pt"
                if magic[:2] == b"PK"
                else "not a .npy file"
                if magic
                else "empty"
            )
            raise UserError(f"{path} is {kind}", remedy=_SAVE)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            array = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}", remedy="see its path") from None
    except UserError:
        raise
    except Exception as error:  # NumPy's header parser raises many kinds.
        cause = "holds Python objects" if _holds_objects(path) else f"is cut short or damaged ({error})"
        raise UserError(f"{path} {cause}", remedy=f"{_SAVE}, of a numeric dtype") from None
    if array.dtype.kind not in "fiubV" or array.dtype.names:
        raise UserError(
            f"{path} holds {array.dtype}, not real numbers", remedy=f"{_SAVE}, of a numeric dtype"
        )
    return array


def _holds_objects(path: Path) -> bool:
    """By the header of a file that NumPy has refused."""
    with contextlib.suppress(Exception), path.open("rb") as stream:
        first = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        return bool(read_header(stream)[2].hasobject)
    return False


def write_array(path: Path, array: Array, dtype: DType) -> None:
    """The file appears whole or not at all, under exactly that name."""
    plain = array if is_native(dtype) else array.astype(np.float32)
    target = path.resolve()
    if target.exists() and not target.is_file():
        with target.open("wb") as stream:
            np.save(stream, plain)
        return
    with tempfile.TemporaryDirectory(prefix=".opreg-", dir=target.parent) as folder:
        np.save(draft := Path(folder, "array.npy"), plain)
        if target.exists():
            draft.chmod(target.stat().st_mode & 0o777)
        os.replace(draft, target)  # noqa: PTH105


def adapt(manifest: Manifest, arrays: Mapping[str, Array], rounding: bool) -> dict[str, Array]:
    """The arrays in the types of the first variant that takes them. Raises UserError.

    Without `rounding`, no value may change: float32 only stands for a type that .npy cannot name.
    """
    variants = sorted(manifest.variants, key=lambda variant: variant.order)
    for variant in variants:
        if all(array.dtype.name == variant.dtypes[name].numpy for name, array in arrays.items()):
            return dict(arrays)
    for variant in variants:
        adapted = {
            name: _adapt(array, variant.dtypes[name], variant, rounding) for name, array in arrays.items()
        }
        if all(array is not None for array in adapted.values()):
            return {name: array for name, array in adapted.items() if array is not None}
    given = {name: array.dtype.name for name, array in arrays.items()}
    floats = not rounding and any(array.dtype.kind in "fV" for array in arrays.values())
    hint = f"add dtype={variants[0].dtype.name}, or another of them, to round float arrays to that type"
    raise dtype_error(manifest, given, hint if floats else "convert the array with astype, and save it again")


def _adapt(array: Array, dtype: DType, variant: Variant, rounding: bool) -> Array | None:
    if array.dtype.name == dtype.numpy:
        return array
    if array.dtype.kind == "V":
        # numpy.save writes an array of ml_dtypes as nameless bytes.
        fits = rounding and not is_native(dtype) and array.itemsize == dtype.size
        return array.view(numpy_dtype(dtype)) if fits else None
    if array.dtype.kind != "f":
        return None
    if rounding:
        return store(array, dtype) if dtype.kind == "float" or dtype == variant.dtype else None
    if is_native(dtype) or array.dtype.name != "float32":
        return None
    narrow = store(array, dtype)
    return narrow if np.array_equal(narrow.astype(np.float32), array, equal_nan=True) else None
