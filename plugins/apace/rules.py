"""What a schema cannot state: types, rank counts, and what the operator's own folder may hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from opreg.backend import HEADERS, CppCode, walk_files
from opreg.errors import Location, Problem, suggest
from opreg.hookspecs import Context
from opreg.model import Operator

from .keys import keys_of
from .kinds import MAX_RANKS

MAX_SOURCE_BYTES = 16 * 2**20

_FP8 = ("e4m3", "e5m2")
_TYPES: dict[str, tuple[str, ...]] = {
    "a": _FP8,
    "b": _FP8,
    "scale_a": ("e8m0",),
    "scale_b": ("e8m0",),
    "bias": ("float32",),
    "c": ("bfloat16",),
}
_SOURCES = (".asc", ".cc", ".cce", ".cpp", ".cxx", *HEADERS)

# A folder called utils or tiling may well be the operator's own, so a copy is known by what only apace has.
_SHARED_FOLDERS = ("apace", "aiv_comm", "aiv_compute", "blaze_ext", "fragment_tensor")
_SHARED_FILES = re.compile(
    r"(apace_(common_utils|constant)|barrier_ubmem|buffer_channel|collective_comm_\w+|comm_tiling_(base|data)"
    r"|comm_(channel|resource)_builder|fragment_tensor(_api)?|quant_matmul_tiling(_base|_common|_data|_swat)?)\.h"
)

_MIX = "the entry's KERNEL_TYPE_MIX_AIC_1_1 already sets the cores: remove it"


def validate(operator: Operator, context: Context) -> Iterator[Problem]:
    yield from _types(operator)
    yield from _ranks(operator, context)
    yield from _impl(operator, context)
    if copies := list(_copies(operator, context)):
        yield from copies
    else:
        yield from _forbidden(operator, context)


def _types(operator: Operator) -> Iterator[Problem]:
    document = operator.document
    fp4 = keys_of(operator).fp4
    types = _TYPES | dict.fromkeys(("a", "b"), ("uint8",)) if fp4 else _TYPES
    wrong = {
        (name, t.name) for v in operator.variants for name, t in v.dtypes.items() if t.name not in types[name]
    }
    for name, dtype in sorted(wrong):
        paths = [(side, name, "dtype") for side in ("inputs", "outputs")] + [
            ("dtypes", 0, name),
            ("dtypes", name),
        ]
        path = next((each for each in paths if document.has(*each)), ("dtypes",))
        remedy = f"use {' or '.join(types[name])}"
        if name in ("a", "b"):
            remedy += ", or remove `fp4: true`" if fp4 else ", or uint8 with `fp4: true`"
        yield document.problem(path, f"{name} of {operator.kind} cannot be {dtype}", remedy)


def _ranks(operator: Operator, context: Context) -> Iterator[Problem]:
    soc = context.soc
    for index, count in enumerate(operator.ranks):
        if count > MAX_RANKS:
            remedy = f"apace serves at most {MAX_RANKS}"
        elif count > soc.cube_cores:
            remedy = (
                f"each takes a core of its own to communicate, and {soc.name} has {soc.cube_cores} cube cores"
            )
        else:
            continue
        yield operator.document.problem(("ranks", index), f"{count} ranks are too many", remedy)


def _impl(operator: Operator, context: Context) -> Iterator[Problem]:
    name = keys_of(operator).impl
    folder = context.root / operator.folder
    if name and not (folder / name).is_file():
        near = [each.name for each in folder.glob("*.h")]
        remedy = suggest(name, near) if near else f"start from {context.folder}/stock/{operator.name}_impl.h"
        yield operator.document.problem(("impl",), f"there is no file {operator.folder}/{name}", remedy)


def _copies(operator: Operator, context: Context) -> Iterator[Problem]:
    found: set[str] = set()
    for file in map(PurePosixPath, walk_files(context.root, operator.folder)):
        below = reversed(file.relative_to(operator.folder).parents)
        if folder := next((each for each in below if each.name in _SHARED_FOLDERS), None):
            found.add(f"{operator.folder}/{folder}")
        elif _SHARED_FILES.fullmatch(file.name):
            found.add(str(file))
    for path in sorted(found):
        remedy = 'a copy drifts away from the toolkit: remove it, and include apace\'s own as "apace/..."'
        yield Problem("this is a copy of apace's shared layer", Location(path), remedy)


def _forbidden(operator: Operator, context: Context) -> Iterator[Problem]:
    for path in walk_files(context.root, operator.folder):
        file = context.root / path
        if not path.endswith(_SOURCES) or not file.is_file():
            continue
        if file.stat().st_size > MAX_SOURCE_BYTES:
            yield Problem(f"it is larger than {MAX_SOURCE_BYTES >> 20} MiB", Location(path), "split it")
            continue
        code = CppCode.of(file.read_bytes().decode("utf-8-sig", "replace"), path)
        uses = list(_core_settings(code))
        if keys_of(operator).kind.compute_first:
            uses += _compute_first_hazards(code)
        for use, remedy in sorted(uses, key=lambda each: each[0].tokens[0].at)[:50]:
            yield Problem(f"{operator.kind} may not use {use}", use.tokens[0].location, remedy)


def _core_settings(code: CppCode) -> Iterator[tuple[CppCode, str]]:
    for name, values in (("__schedmode__", [1]), ("core_ratio", [1, 1])):
        for call in code.calls(name):
            if [each.integer() for each in call.arguments] == values:
                yield code[call.start : call.end], _MIX


def _compute_first_hazards(code: CppCode) -> Iterator[tuple[CppCode, str]]:
    for call in map(code.call, code.find("Wait", "<")):
        if [each.texts[-1] for each in call.arguments] == ["BARRIER_DEVICE"]:
            yield code[call.start : call.end], "call Wait<BARRIER_NONE>, and then the barrier's CrossDevice"
    for at in code.find(("winOffset", "winOffset_"), ("=", "{")):
        if code[at + 2 : at + 3].integer() == 0 and code.at(at + 3) in (";", ",", ")", "}"):
            end = at + 4 if code.at(at + 1) == "{" else at + 3
            yield code[at:end], "data would overwrite the channels' state: start at WINDOW_PREFIX"
    for at in code.find(("TPipe", "TQue")):
        yield (
            code[at : at + 1],
            "a TPipe hands out the UB that the collectives use: place the buffers by hand",
        )
