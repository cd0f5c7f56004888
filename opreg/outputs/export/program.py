"""An operator's units, divided into the code of its tiling function, that of its kernel, and what both share."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opreg.errors import UnsupportedError
from opreg.files.cpp.code import CppCode
from opreg.files.cpp.lexer import Source
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.outputs.export.declarations import (
    Declaration,
    Frame,
    all_tokens,
    edited,
    namespace,
    read_declarations,
    span,
)
from opreg.outputs.export.launches import Kernel, Launches, as_function
from opreg.outputs.export.names import Naming
from opreg.outputs.export.sides import device_side, host_side
from opreg.plan import Exportable, Unit
from opreg.planning import abi
from opreg.planning.planner import operator_flags
from opreg.planning.render import Renderer

# Its variant.j2 is found before the common one.
_ABI_TEMPLATES = Path(__file__).with_name("templates") / "abi"
_STATUSES = {"OPREG_OK": "TILING_OK", "OPREG_REFUSED": "TILING_FAILED", "OPREG_FAILED": "TILING_FAILED"}
# templates/tiling.h.j2 defines these for CANN.
_REPLACED = ("Tensor", "Context")
_DEVICE_WORDS = ("half", "bfloat16_t", "AscendC", "GM_ADDR", "__gm__", "__aicore__", "TCubeTiling")


@dataclass(frozen=True)
class Part:
    """One variant. `own` are its generated declarations, which lie in a namespace of its name."""

    variant: Variant
    own: list[Declaration]
    kernels: list[Kernel]


class Program:
    """`common` has the declarations of the helper headers and of the user's sources, each once."""

    def __init__(self, operator: Operator, context: Context, renderer: Renderer) -> None:
        self.naming = Naming(operator)
        self.parts: list[Part] = []
        self.host: set[Declaration] = set()
        self.device: set[Declaration] = set()
        self._operator = operator
        self._context = context
        self._renderer = renderer
        self._files: dict[str, list[Declaration]] = {}
        self._functions: dict[Declaration, Declaration] = {}
        self._common: dict[Declaration, None] = {}
        header, dispatch = abi.interface_units(operator)
        self._args = {header.name: self._render(header, None)}
        generated = self._args | {dispatch.name: self._render(dispatch, None)}
        self._interface = list(self._read(dispatch.name, generated, [str(abi.ABI_INCLUDE)], set(), ()))
        self.checks = [each for each in self._interface if each.file == dispatch.name]
        self._common |= dict.fromkeys(each for each in self._interface if each.file != dispatch.name)

    @property
    def common(self) -> list[Declaration]:
        return list(self._common)

    def add_callers(self, *texts: str) -> None:
        """Keep what these files of the project use of the interface."""
        self.host |= host_side(self._interface, map(CppCode.of, texts))

    def add(self, variant: Variant, offer: Exportable) -> None:
        """Raises UnsupportedError if its host code needs what a tiling function lacks."""
        found, own_files = self._declarations(variant, offer)
        profile = variant.profile.name if len(self._operator.profiles) > 1 else ""
        home = namespace(variant.name)
        launches = Launches(self.naming, variant.name, profile, offer.task, home)
        found = [_at_home(each, home) if each.file in own_files else each for each in found]
        globals_ = {each.names[0]: each for each in found if "__global__" in each.head and "{" in each.code}
        found = [launches.rewrite(each, globals_) if each.file in own_files else each for each in found]
        for name in launches.kernels:
            self._functions.setdefault(
                globals_[name], as_function(globals_[name], launches.function_name(name))
            )
        kernels = [self._functions[globals_[name]] for name in launches.kernels]
        found = [self._functions.get(each, each) for each in found]
        found = [each for each in found if "__global__" not in each.head] + launches.structs
        device = device_side(found, [*kernels, *launches.structs])
        host = host_side(found, [CppCode.of(f"{variant.name}::TileCall")])
        for each in found:
            if each in host:
                _require_portable(each)
        self.device |= device
        self.host |= host
        own_files.add(variant.name)
        self._common |= dict.fromkeys(each for each in found if each.file not in own_files)
        own = [each for each in found if each.file in own_files]
        self.parts.append(Part(variant, own, list(launches.kernels.values())))

    def _declarations(self, variant: Variant, offer: Exportable) -> tuple[list[Declaration], set[str]]:
        """Those of the variant's unit with its headers in place, and the files that were generated for it."""
        (unit,) = (each for each in offer.units if each.language)
        flags = unit.flags + operator_flags(self._operator, self._context)
        texts = {each.name: self._render(each, variant, offer.namespace) for each in offer.units}
        defines = (each.partition("=") for each in flags.defines)
        lines = [f"#define {name} {value if equals else 1}\n" for name, equals, value in defines]
        texts[unit.name] = "".join(lines) + texts[unit.name]
        for name in texts:
            self._files.pop(name, None)
        folders = [str(abi.ABI_INCLUDE), *flags.includes]
        return list(self._read(unit.name, texts | self._args, folders, set(), ())), set(texts)

    def _render(self, unit: Unit, variant: Variant | None, own_namespace: str = "") -> str:
        unit = replace(unit, template_dirs=(_ABI_TEMPLATES, *unit.template_dirs))
        values = {"operator": self._operator, "variant": variant, "soc": self._context.soc}
        text = self._renderer.render(unit, values)
        return _unqualified(text, own_namespace, variant.name) if variant else text

    def _read(
        self,
        file: str,
        generated: Mapping[str, str],
        folders: Sequence[str],
        seen: set[str],
        frames: tuple[Frame, ...],
    ) -> Iterator[Declaration]:
        """A header that is in none of the folders is the toolkit's or a library's, and stays an `#include`."""
        seen.add(file)
        if file not in self._files:
            text = generated[file] if file in generated else self._text(file)
            found = read_declarations(self.renamed(text), file)
            if file.startswith(str(abi.ABI_INCLUDE)):
                found = list(filter(_serves_cann, found))
            self._files[file] = [replace(each, frames=frames + each.frames) for each in found]
        for each in self._files[file]:
            header = each.include and self._find(each.include.name, file, generated, folders)
            if not header:
                yield each
            elif header not in seen:
                yield from self._read(header, generated, folders, seen, each.frames)

    def _text(self, file: str) -> str:
        return (self._context.root / file).read_text(encoding="utf-8-sig", errors="replace")

    def _find(
        self, name: str, beside: str, generated: Mapping[str, str], folders: Sequence[str]
    ) -> str | None:
        for folder in (self._context.folder if beside in generated else posixpath.dirname(beside), *folders):
            path = posixpath.normpath(posixpath.join(folder, name))
            if path.startswith(f"{self._context.folder}/"):
                if (unit := path.removeprefix(f"{self._context.folder}/")) in generated:
                    return unit
            elif (self._context.root / path).is_file():
                return path
        return name if name in self._args else None

    def renamed(self, text: str) -> str:
        """With the project's own names for opreg's."""
        code = CppCode(all_tokens(Source(text)))
        names = _STATUSES | {"opreg": self.naming.library}
        edits = [(*each.span, names[each.text]) for each in code.tokens if each.text in names]
        edits += [
            (*span(code, at + 1, at + 3), "") for at in code.find("opreg", "::", f"op_{self._operator.name}")
        ]
        return edited(text, edits)


def _unqualified(text: str, old: str, new: str) -> str:
    """A unit's namespace takes its variant's name. All the unit will lie in it, so nothing need name it."""
    code = CppCode(all_tokens(Source(text)))
    edits = []
    for at in code.find(old):
        if code.at(at - 1) == "namespace":
            edits.append((*code.tokens[at].span, new))
        elif code.at(at + 1) == "::":
            edits.append((*span(code, at, at + 2), ""))
    return edited(text, edits)


def _serves_cann(declaration: Declaration) -> bool:
    """Of the interface's headers, only the helpers in their namespace have a use under CANN."""
    if declaration.include:
        return declaration.include.name.startswith("opreg/")
    return bool(declaration.scope) and not set(declaration.names) & set(_REPLACED)


def _at_home(declaration: Declaration, home: Frame) -> Declaration:
    if declaration.directive or declaration.scope[:1] == home.scope:
        return declaration
    return replace(declaration, frames=(home, *declaration.frames))


def _require_portable(declaration: Declaration) -> None:
    code = declaration.code
    for word in code.words:
        if word.startswith("aclrt"):
            raise UnsupportedError(f"it calls {word} beside its launch, which a tiling function cannot")
        if word in _DEVICE_WORDS or word.startswith("DTYPE_"):
            where = "::".join(declaration.names[:1])
            raise UnsupportedError(f"its tiling needs {where}, which uses {word}: only the kernel has that")
    if code.find("<<", "<"):
        raise UnsupportedError("it launches a kernel from a header, where other operators may launch it too")
    if code.find(".", "Data", "("):
        raise UnsupportedError(
            "its host code chooses among tensors' addresses, which a tiling function lacks"
        )
