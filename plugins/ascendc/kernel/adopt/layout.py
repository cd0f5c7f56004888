"""Where an operator project keeps its sources, headers and cases.

The rules are those of cmake/func.cmake and cmake/variables.cmake in ops-math, ops-nn and vllm-ascend.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from opreg.backend import MODEL_INCLUDE, CppCode, CppKernels, CppReader, CppUnit, snake_case
from opreg.errors import UserError
from opreg.hardware import Soc
from opreg.hardware.cann_names import SOC_FAMILIES

from ..op_host import HOST_FOLDERS
from ..op_host.definition import plain_name
from ..op_host.opdef import Config
from ..sources import KEPT, is_foreign

_NO_OPERATORS = ("tests", "build", "build_out", "third_party")
_SUFFIXES = (".cpp", ".cc", ".asc")
# The folders that hold what only some chips use.
_CHIP_FOLDERS = {
    "ascend910b": ("arch22", "arch32", "ascend910b"),
    "ascend910_93": ("arch22", "arch32", "ascend910b", "ascend910_93"),
    "ascend950": ("arch35", "ascend950"),
    "ascend310p": ("arch20", "ascend310p"),
}
_SHARED_HEADERS = ("common/inc", "common/include")
_MORE_HEADERS = (
    "common/include/external",
    "common/include/common",
    "common/include/static",
    "utils/inc",
)
# ops-nn's loader of a closed library. It works only in an operator package, so legacy_library.h takes its place.
_LEGACY_LOADER = "LegacyCommonMgr"
_REGISTERING = ("OP_ADD", "IMPL_OP_OPTILING", "IMPL_OP_INFERSHAPE")
_SETTING_SHAPES = ("GetOutputShape", "InferShape4Elewise", "InferShape4Broadcast")
_INFERENCE = ("IMPL_OP_INFERSHAPE", "InferShapeContext")


class SourceFiles(NamedTuple):
    """The files of one operator for one chip, and the kernel's function."""

    kernel: Path
    entry: str
    host: tuple[Path, ...]


def operator_folders(top: Path) -> list[Path]:
    """Those with an op_host. The nearest come first, so that an experimental one takes no other's name."""
    found = []
    for folder, children, _ in os.walk(top):
        if "op_host" in children and Path(folder, "op_kernel").is_dir() and Path(folder).name != "common":
            found.append(Path(folder))
            children.clear()
        children[:] = [each for each in children if each not in _NO_OPERATORS and not each.startswith(".")]
    return sorted(found, key=lambda each: (len(each.parts), each))


def _chip_folders(soc: Soc) -> Sequence[str]:
    return next(each for name, each in _CHIP_FOLDERS.items() if soc.matches(SOC_FAMILIES[name]))


def _defined(code: CppCode) -> set[str]:
    """The functions that return a status, as each step of a tiling does."""
    calls = (code.call(at + 1) for at in code.find("graphStatus") if code.at(at + 2) == "(")
    return {call.name for call in calls if code.at(call.end) == "{"}


def _has_body(code: CppCode, name: str) -> bool:
    return any(code.at(call.end) in ("{", "const", "override", "final", "=") for call in code.calls(name))


class Layout:
    """One folder with op_host and op_kernel. msopgen's may hold several operators."""

    def __init__(self, folder: Path, reader: CppReader) -> None:
        self.folder = folder
        self._reader = reader
        self._written: dict[Path, CppCode] = {}
        self._units: dict[Path, CppUnit] = {}

    def _code(self, path: Path) -> CppCode:
        """One file as it is written."""
        if path not in self._written:
            source = self._reader.source(str(path))
            self._written[path] = CppCode.of(source.text, str(path)) if source else CppCode()
        return self._written[path]

    def preprocess(self, path: Path) -> CppUnit:
        if path not in self._units:
            folders = [str(each) for each in (self.folder / "op_host", *self.includes)]
            self._units[path] = self._reader.preprocess(
                str(path), folders, {}, is_foreign, KEPT, locate=self._neighbours_header
            )
        return self._units[path]

    @cached_property
    def _neighbours(self) -> list[Path]:
        """ops-nn compiles all tilings as one target, which has each operator's op_host and group to include from.

        vllm-ascend gives some kernels their group's common folder, and a library such as CATLASS.
        ops-math's common/inc/op_host has a header named as one of the toolkit's, which it must not hide.
        """
        group, top = self.folder.parent, self._repository
        if not top:
            return []
        return [
            top / "common/inc/op_host",
            group,
            *sorted(group.glob("*/op_host")),
            *sorted(top.glob("[!.]*/")),
            group / "common",
            *sorted(top.glob("third_party/*/include")),
        ]

    def _neighbour_with(self, header: str) -> Path | None:
        is_toolkits = any((MODEL_INCLUDE / each / header).is_file() for each in HOST_FOLDERS)
        if is_toolkits or header.startswith("..") or "." not in header:
            return None
        return next((each for each in self._neighbours if (each / header).is_file()), None)

    def _neighbours_header(self, header: str) -> str | None:
        folder = self._neighbour_with(header)
        return os.path.normpath(folder / header) if folder else None

    def includes_of(self, sources: SourceFiles) -> list[Path]:
        """The shared folders, and those of the neighbours whose headers these sources include."""
        headers = (
            header for path in (*sources.host, sources.kernel) for header in self.preprocess(path).elsewhere
        )
        return list(dict.fromkeys([*self.includes, *filter(None, map(self._neighbour_with, headers))]))

    def infers_shapes(self, op_type: str, sources: Sequence[Path]) -> bool:
        """Whether these register a shape inference that sets an output's shape, as a placeholder does not."""
        codes = [self._code(path) for path in sources]
        registering = [c for c in codes if op_type in c and c.find(("InferShape", "SetInferShape"), "(")]
        helping = [code for code in codes if "InferShapeContext" in code]
        return bool(registering) and any(code.has_any(_SETTING_SHAPES) for code in (*registering, *helping))

    def _files(self, part: str) -> list[Path]:
        top = self.folder / part
        found = (path for path in top.rglob("*") if path.suffix in _SUFFIXES)
        return sorted(path for path in found if "op_api" not in path.relative_to(top).parts)

    @cached_property
    def types(self) -> dict[str, Path]:
        """The source of each OP_ADD, by the operator's type."""
        found: dict[str, Path] = {}
        for path in self._files("op_host"):
            # A macro of the project's may write the whole class.
            code = self.preprocess(path) if path.stem.endswith("_def") else self._code(path)
            for index in code.find("OP_ADD", "("):
                found.setdefault(code.at(index + 2), path)
        return found

    def name_of(self, op_type: str) -> str:
        """The folder's name tells add_v2 from addv2, where the type does not."""
        name = self.folder.name
        return name if name.islower() and plain_name(name) == plain_name(op_type) else snake_case(op_type)

    @cached_property
    def _repository(self) -> Path | None:
        above = (self.folder, *self.folder.parents)
        return next((top for top in above if any((top / each).is_dir() for each in _SHARED_HEADERS)), None)

    @cached_property
    def includes(self) -> list[Path]:
        top = self._repository
        folders = [top / each for each in ("", *_SHARED_HEADERS, *_MORE_HEADERS)] if top else []
        return [folder for folder in folders if folder.is_dir()]

    def case_lists(self, soc: Soc) -> tuple[Path, ...]:
        found = [path for path in (self.folder / "tests/st").rglob("*") if path.suffix in (".csv", ".json")]
        return tuple(sorted(self._for_chip(found, soc)))

    def sources(self, op_type: str, config: Config, soc: Soc, *, infers: bool) -> SourceFiles:
        """Raises UserError if the kernel or the tiling function is not in the folder."""
        kernel, entry = self._kernel(op_type, config, soc)
        return SourceFiles(kernel, entry, self._host(op_type, soc, infers=infers))

    def _for_chip(self, paths: Sequence[Path], soc: Soc) -> list[Path]:
        others = {folder for each in _CHIP_FOLDERS.values() for folder in each} - set(_chip_folders(soc))
        return [path for path in paths if others.isdisjoint(path.relative_to(self.folder.parent).parts[1:])]

    def _kernel(self, op_type: str, config: Config, soc: Soc) -> tuple[Path, str]:
        stem = config.extended.get("opFile.value") or self.name_of(op_type)
        entry = config.extended.get("opInterface.value") or self.name_of(op_type)
        files = self._files("op_kernel")
        own = self._for_chip(files, soc)
        stems = [*(f"{stem}_{chip}" for chip in _chip_folders(soc)), stem]
        named = [
            path for each in stems for path in (*own, *files) if plain_name(path.stem) == plain_name(each)
        ]
        # NAME_apt.cpp is the 950's kernel, where there is another.
        for path in [*named, *sorted(own, key=lambda each: each.stem.endswith("_apt"))]:
            kernels = list(dict.fromkeys(each.name.text for each in CppKernels(self._code(path)).functions))
            if same := [name for name in kernels if plain_name(name) == plain_name(entry)]:
                return path, same[0]
            if len(kernels) == 1 and (path in named or len(self.types) == 1):
                return path, kernels[0]
        if named:
            return named[0], entry
        remedy = f"looked for {stem}.cpp, and for a __global__ function named {entry}"
        raise UserError(f"op_kernel has no kernel of {op_type} for {soc.name}", remedy=remedy)

    def _host(self, op_type: str, soc: Soc, *, infers: bool) -> tuple[Path, ...]:
        files = [path for path in self._files("op_host") if not self._is_anothers(path, op_type)]
        chosen = self._for_chip(files, soc)
        if not any(map(self._registers_tiling, chosen)):
            chosen += self._tiling_elsewhere(op_type, files, soc)
        inferring = [path for path in chosen if infers and self._code(path).has_any(_INFERENCE)]
        # A prototype for the graph may repeat the inference, and needs the graph's headers.
        inferring = [path for path in inferring if not path.stem.endswith("_proto")] or inferring
        tiling = [path for path in chosen if "tiling" in path.stem or "TilingContext" in self._code(path)]
        found = list(dict.fromkeys([self.types[op_type], *inferring, *tiling]))
        found += self._called_by(tiling, [path for path in files if path not in chosen])
        self._add_helpers(found)
        found += self._neighbours_called_by(found, soc)
        self._add_helpers(found)
        return tuple(found)

    def _add_helpers(self, found: list[Path]) -> None:
        for path in found:
            found += [each for each in dict.fromkeys(self._helpers(path)) if each not in found]

    def _neighbours_called_by(self, callers: Sequence[Path], soc: Soc) -> list[Path]:
        """A tiling function may hand its context on to that of another operator."""
        units = [self.preprocess(path) for path in callers]
        declared = {unit.at(at + 1) for unit in units for at in unit.find("graphStatus")}
        called = {unit.at(at + 1) for unit in units for at in unit.find("return", declared, "(")}
        missing = {name for name in called if not any(_has_body(unit, name) for unit in units)}
        others = self._tilings_mentioning(missing, soc) if missing else []
        return [path for path in others if path not in callers and missing & _defined(self._code(path))][:1]

    def _tilings_mentioning(self, names: Collection[str], soc: Soc) -> list[Path]:
        sources = ((path, self._reader.source(str(path))) for path in self._group_tilings(soc))
        return [path for path, source in sources if source and source.mentions(tuple(names))]

    def _group_tilings(self, soc: Soc) -> list[Path]:
        return self._for_chip(sorted(self.folder.parent.glob("*/op_host/**/*tiling*.cpp")), soc)

    def _called_by(self, callers: Sequence[Path], others: Sequence[Path]) -> list[Path]:
        """One tiling function may serve all chips, and call a function in another chip's folder."""
        codes = [self._code(path) for path in callers]
        declared = {code.at(at + 1) for code in codes for at in code.find("graphStatus")}
        missing = declared.difference(*map(_defined, codes))
        return [path for path in others if missing & _defined(self._code(path))]

    def _tiling_elsewhere(self, op_type: str, files: Sequence[Path], soc: Soc) -> list[Path]:
        """One chip's folder may serve others too, and a neighbour's tiling function may serve this operator."""
        if folder := next((path.parent for path in files if self._registers_tiling(path)), None):
            return [path for path in files if path.parent == folder]
        for path in self._tilings_mentioning([op_type], soc):
            if self._code(path).find("IMPL_OP_OPTILING", "(", op_type):
                return [each for each in self._group_tilings(soc) if each.parent == path.parent]
        remedy = "if its tiling is elsewhere, write the registry file, and list that source in `tiling`"
        raise UserError(f"no source in op_host registers a tiling function for {op_type}", remedy=remedy)

    def _is_anothers(self, path: Path, op_type: str) -> bool:
        code = self._code(path)
        registered = {code.at(at + 2) for at in code.find(_REGISTERING, "(")}
        return op_type not in registered and not registered.isdisjoint(self.types)

    def _registers_tiling(self, path: Path) -> bool:
        return bool(self.preprocess(path).find(".", ("Tiling", "SetTiling"), "("))

    def _helpers(self, path: Path) -> Iterator[Path]:
        """The sources that define what the headers of this one declare.

        One that registers another operator is left out, unless this one derives from a class of its.
        """
        own = self.preprocess(path)
        bases = {own.at(at + 2) for at in own.find(":", "public")}
        for header in map(Path, own.headers):
            sources = [header.with_suffix(".cpp")]
            if top := self._repository:
                shared = (top / each for each in _SHARED_HEADERS if header.is_relative_to(top / each))
                sources += [top / "common/src" / sources[0].relative_to(each) for each in shared]
            for source in filter(Path.is_file, sources):
                code = self._code(source)
                is_unrelated = code.has_any(_REGISTERING) and not code.find("graphStatus", bases, "::")
                unwanted = is_unrelated or code.has_any(("__global__", _LEGACY_LOADER))
                if not unwanted and {"op_api", "op_kernel"}.isdisjoint(source.parts):
                    yield source
