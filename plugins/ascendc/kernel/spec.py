"""The `kernel` key: what it comes to for one variant."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

from opreg.backend import CppKernels, CppUnit, operator_flags
from opreg.document import KeyPath
from opreg.errors import Problem, UserError, suggest
from opreg.hardware import find_dtype
from opreg.hookspecs import Context
from opreg.model import Operator, Variant

from .declarations import Core, Declaration, core_kind, declarations_of
from .sources import Sources, resolve

_T = TypeVar("_T")
_ENTRY = re.compile(
    r"(?P<scope>(?:[A-Za-z_]\w*::)*)(?P<name>[A-Za-z_]\w*)\s*(?P<template><[^;{}\"#\\]*>)?", re.A
)


@dataclass(frozen=True)
class Entry:
    """The kernel to launch: `scope::name<template>`."""

    scope: str
    name: str
    template: str
    path: KeyPath


class Kernel:
    """The operator's `kernel` under its profile's. A property raises UserError if its key is wrong."""

    def __init__(self, operator: Operator, variant: Variant, context: Context, sources: Sources) -> None:
        self._sources = sources
        self.operator = operator
        self.variant = variant
        self.context = context
        self.root = context.root
        self._override: Mapping[str, Any] = variant.profile.options.get("kernel", {})
        self.keys: Mapping[str, Any] = {**operator.document.data.get("kernel", {}), **self._override}

    def path(self, key: str, *rest: str | int) -> KeyPath:
        """Where the file gives this key, or should."""
        in_profile = key in self._override or "kernel" not in self.operator.document.data
        return (*(("profiles", self.variant.profile.name) if in_profile else ()), "kernel", key, *rest)

    def problem(self, path: KeyPath, message: str, remedy: str) -> Problem:
        return self.operator.document.problem(path, message, remedy)

    def error(self, path: KeyPath, message: str, remedy: str) -> UserError:
        return UserError.of([self.problem(path, message, remedy)])

    def file(self, name: str, path: KeyPath) -> str:
        """The path of a source that the key at `path` names."""
        file = resolve(self.operator.folder, name)
        if re.search(r'["\x00-\x1f]', file):
            raise self.error(
                path, "a C++ #include cannot name this file", "rename it, with no quote or line break"
            )
        if reason := self._sources.reader(self.root).unreadable(file):
            raise self.error(path, f"{file} {reason}", self._other_files(name, file))
        return file

    def _other_files(self, name: str, file: str) -> str:
        folder = self.root / self.operator.folder
        found = (each for suffix in ("asc", "cpp", "cc") for each in folder.glob(f"**/*.{suffix}"))
        others = [each.relative_to(folder).as_posix() for each in found]
        if name in others:
            return "save the kernel there as UTF-8 text"
        same = [each for each in others if posixpath.basename(each) == posixpath.basename(file)]
        hint = (
            f'did you mean "{same[0]}"?'
            if same
            else suggest(name, others)
            if others
            else "put the file there"
        )
        return f"paths start from {self.operator.folder}/; {hint}"

    @cached_property
    def source(self) -> str:
        if "source" not in self.keys:
            remedy = f"name its file in {self.operator.folder}/, such as `source: kernel.asc`"
            raise self.error(self.path("source"), "the kernel has no source", remedy)
        return self.file(self.keys["source"], self.path("source"))

    @cached_property
    def includes(self) -> tuple[str, ...]:
        """The folders that hold the user's headers."""
        own = (posixpath.dirname(self.source), self.operator.folder)
        return tuple(dict.fromkeys([*own, *operator_flags(self.operator, self.context).includes]))

    def shared(self, key: object, make: Callable[[], _T]) -> _T:
        """What `make` gives, made once for all the variants that have this key."""
        if key not in self._sources.shared:
            self._sources.shared[key] = make()
        return cast("_T", self._sources.shared[key])

    def host_code(self, file: str, includes: tuple[str, ...]) -> CppUnit:
        """A source of plain C++, preprocessed."""
        return self._sources.unit(self.operator, self.context, file, includes, device=False)

    @cached_property
    def code(self) -> CppUnit:
        """The source, preprocessed."""
        return self._sources.unit(self.operator, self.context, self.source, self.includes, device=True)

    @cached_property
    def kernels(self) -> CppKernels:
        return self._sources.kernels(self.code)

    @cached_property
    def _declared(self) -> list[Declaration]:
        return declarations_of(self.kernels)

    @cached_property
    def entry(self) -> Entry:
        text, path = self._entry_text()
        match = _ENTRY.fullmatch(" ".join(text.split()))
        if not match:
            remedy = 'write a name, or a template in quotes: "scale<DTYPE_X, 256>"'
            raise self.error(path, f'"{text[:80]}" is not the name of a kernel', remedy)
        return Entry(match["scope"], match["name"], match["template"] or "", path)

    def _entry_text(self) -> tuple[str, KeyPath]:
        path = self.path("entry")
        if "entry" not in self.keys:
            written = [each for each in self._declared if not each.from_macro]
            names = dict.fromkeys(each.name for each in written or self._declared)
            if len(names) != 1:
                remedy = (
                    f"add `entry: NAME`; {self.source} defines {', '.join(names) or 'no __global__ function'}"
                )
                raise self.error(path, "the kernel has no entry", remedy)
            return next(iter(names)), path
        entries = self.keys["entry"]
        if isinstance(entries, str):
            return entries, path
        if key := self.dtype_key("entry"):
            return entries[key], (*path, key)
        dtype = self.variant.dtype.name
        raise self.error(
            path, f"there is no entry for {dtype}", f"add `{dtype}: NAME`, or take it out of dtypes"
        )

    def dtype_key(self, parent: str) -> str | None:
        """The key of this map that names most of the variant's leading types."""
        types = [dtype.name for dtype in self.variant.dtypes.values()]
        keys = {self._dtype_names(parent, key): key for key in self.keys[parent]}
        found = (keys.get(tuple(types[:count])) for count in range(len(types), 0, -1))
        return next(filter(None, found), None)

    def _dtype_names(self, parent: str, key: str) -> tuple[str, ...]:
        """The leading types that a key of the map names, joined by underscores as in `dtype=`."""
        names: list[str] = []
        words = str(key).split("_")
        while words:
            spellings = (
                (count, find_dtype("_".join(words[:count]))) for count in range(min(len(words), 3), 0, -1)
            )
            count, dtype = next((each for each in spellings if each[1]), (0, None))
            if dtype is None:
                known = {each.name for variant in self.operator.variants for each in variant.dtypes.values()}
                location = self.operator.document.locate(*self.path(parent, key), key=True)
                raise UserError(f'unknown dtype "{key}"', location, suggest(str(key), known))
            names.append(dtype.name)
            del words[:count]
        return tuple(names)

    @cached_property
    def declarations(self) -> list[Declaration]:
        """Those of the entry. There are none if a macro that opreg cannot read declares it."""
        name, code = self.function, self.code
        found = [each for each in self._declared if each.name == name]
        in_macro = code.find(("(", ",", "#if", "#else"), name, (",", ")", "#else", "#endif"))
        if not found and not in_macro:
            raise self.error(
                self.entry.path, f'{self.source} defines no kernel "{name}"', self._missing(name)
            )
        return found

    def _missing(self, name: str) -> str:
        """The remedy for an entry that is not declared."""
        for each in CppKernels(self.code.skipped()).functions:
            if each.name.text == name:
                return (
                    f"an #if leaves out the one at {each.name.location}; "
                    "change the condition, or set its macro in `defines`"
                )
        names = [each.name for each in self._declared]
        return suggest(name, names) if names else "a kernel is a function that is marked __global__"

    @cached_property
    def function(self) -> str:
        """The name of the entry's function, for which the entry may be a macro."""
        return str(self.code.expand(self.entry.name).choices()[0])

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The cube and vector cores of one block."""
        return self.kernels.shape(self.function)

    @property
    def uses_matmul(self) -> bool:
        return self.code.has_any(("REGIST_MATMUL_OBJ", "REGIST_MATMUL_OBJ_STATIC"))

    @property
    def core(self) -> Core:
        return core_kind(*self.shape)
