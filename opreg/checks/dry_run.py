"""A perf case without data: the host model follows the kernel's control flow, and computes nothing."""

from __future__ import annotations

import math
import mmap
import os

import numpy as np

from opreg.checks.case import Case
from opreg.checks.data import make_inputs
from opreg.checks.estimate import can_estimate, estimating
from opreg.checks.perf import counted, with_estimate
from opreg.checks.subject import Subject
from opreg.checks.trial import make_call, require_memory
from opreg.errors import UserError
from opreg.hardware import DType
from opreg.model import Variant
from opreg.results import Finding
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import AclLauncher, Launcher
from opreg.values.arrays import Array, numpy_dtype

# kMostHeldBytes in the model's dry_run.cpp. It neither reads nor writes a larger array.
_MOST_HELD_BYTES = 4 * 2**20
# About what the largest devices hold.
_MOST_CASE_BYTES = 128 * 2**30


def dry_run_reason(subject: Subject, case: Case, launcher: Launcher) -> str | None:
    """Why the case gets a dry run, or None if it runs as usual."""
    asked = os.environ.get("OPREG_DRY_RUN", "")
    if asked not in ("", "0", "1"):
        raise UserError("OPREG_DRY_RUN must be 1 or 0")
    if not can_estimate(launcher, case.ranks) or case.size(subject.variant) > _MOST_CASE_BYTES:
        return None
    try:
        require_memory(case, subject.variant)
    except UnavailableError as error:
        return str(error)
    return "OPREG_DRY_RUN is set" if asked == "1" else None


def dry_run(subject: Subject, case: Case, launcher: Launcher, reason: str) -> Finding:
    """Small inputs, such as lengths and indices, get data. Raises UnavailableError if that is too little."""
    assert isinstance(launcher, AclLauncher)
    if subject.operator.data:
        raise UnavailableError(f"{reason}; a dry run cannot call the operator's `data` function")
    if not subject.operator.has_plain_storage:
        raise UnavailableError(f"{reason}; a dry run takes no tensor list, nor the format nz")
    blanks = blank_arrays(case, subject.variant)
    hollow = {name: array for name, array in blanks.items() if array.nbytes > _MOST_HELD_BYTES}
    inputs = make_inputs(subject, case, given=hollow)
    outputs = {
        tensor.name: blanks[tensor.name] if (given := inputs.get(tensor.name)) is None else given
        for tensor in subject.operator.outputs
    }
    fault = None
    with launcher.acl.dry_run(), estimating(launcher, case.ranks) as estimate:
        evidence = launcher.evidence()
        try:
            launcher.run(make_call(case, subject.variant, checked=False), inputs, outputs)
        except LaunchError as error:
            fault = error
    # Either a fault or a time would be that of data which no caller has.
    steering = ("reads_integer", "reads_number") if fault else ("reads_integer",)
    for doubt in estimate["doubts"]:
        if doubt["cause"] in steering:
            launcher.take_warnings()
            raise UnavailableError(
                f"{reason}; a dry run cannot follow the kernel, whose control flow reads its data: "
                f"{doubt['call']} at {doubt['line']}"
            )
    if estimate.get("cut_short"):
        raise UnavailableError(f"{reason}; in a dry run {estimate['failure']}")
    if fault:
        raise LaunchError(f"in a dry run: {fault}")
    metrics = counted(launcher.counts() or {}, subject, case)
    summary = metrics.pop("summary")
    row: Finding = {"status": "passed", "evidence": evidence, "metrics": metrics, "summary": summary}
    return with_estimate(row, estimate)


def blank_arrays(case: Case, variant: Variant) -> dict[str, Array]:
    """Zeros for each tensor. A large array of them can only be read, and takes no memory."""
    shapes = case.binding.shapes
    return {name: _blank(shape, variant.dtypes[name]) for name, shape in shapes.items() if shape is not None}


def _blank(shape: tuple[int, ...], dtype: DType) -> Array:
    element = numpy_dtype(dtype)
    size = math.prod(shape) * element.itemsize
    if size <= _MOST_HELD_BYTES:
        return np.zeros(shape, element)
    try:
        addresses = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
    except (OSError, OverflowError):
        raise UnavailableError(f"too large even for a dry run: a tensor takes {size:,} bytes") from None
    return np.frombuffer(addresses, element).reshape(shape)
