"""What the text of a source says about its kernels: their names, parameters and kind of core."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from opreg.hardware import Soc

from .sources import split_list

Core = Literal["vector", "cube", "mix"]

_GLOBAL = re.compile(r"\b__global__\b")
_NAME = re.compile(r"(\w+(?:\s*##\s*\w+)*)\s*\(")
_ATTRIBUTE = re.compile(r"__\w+__|void|alignas")
_DEFINE = re.compile(r"[ \t]*#[ \t]*define[ \t]+\w+\(([^)]*)\)")
_TASK_TYPE = re.compile(r"\bKERNEL_TASK_TYPE_DEFAULT\s*\(\s*(?:\w+::)*KERNEL_TYPE_(\w+)")
_CUBE_CALL = re.compile(r"\b(?:Mmad|MatmulImpl|REGIST_MATMUL_OBJ)\b")
_CROSS_CORE_CALL = re.compile(r"\b(?:SyncAll|IBWait|WaitPreBlock|GroupBarrier|CrossCoreWaitFlag)\b")
_NUMBER = re.compile(
    r"(?:const )?(?:std::)?(u?int(?:8|16|32|64)_t|size_t|bool|float|double"
    r"|(?:(?:unsigned|short|long|int)\b ?)+?)"
    r"(?: const)?(?: (?!(?:short|long|int|char)\b)\w+)?"
)


@dataclass(frozen=True)
class Parameter:
    """One parameter of a function or of a template, as it is written."""

    text: str

    @property
    def declaration(self) -> str:
        return self.text.partition("=")[0].strip()

    @property
    def has_default(self) -> bool:
        return "=" in self.text or "..." in self.text

    @property
    def name(self) -> str:
        return str(re.findall(r"\w+", f"_ {self.declaration}")[-1])

    @property
    def is_pointer(self) -> bool:
        return bool(re.search(r"\*|\bGM_ADDR\b", self.declaration))

    @property
    def takes_bytes(self) -> bool:
        """Whether a `uint8_t*` converts to it as it is."""
        return bool(re.search(r"\bGM_ADDR\b|\b(?:uint8_t|void) ?\*", self.declaration))

    @property
    def number_type(self) -> str | None:
        """Its type, if that is a built-in number."""
        match = _NUMBER.fullmatch(self.declaration)
        return match[1].strip() if match else None

    @property
    def is_type(self) -> bool:
        return bool(re.match(r"(?:typename|class)\b", self.text))


@dataclass(frozen=True)
class Declaration:
    """A `__global__` function. `pattern` matches its name, which a macro may paste together.

    `parameters` is None where a macro or an #if hides them. `core` is None where the compiler deduces it.
    """

    name: str
    pattern: str
    template: tuple[Parameter, ...]
    parameters: tuple[Parameter, ...] | None
    core: Core | None

    def accepts(self, count: int) -> bool:
        if self.parameters is None:
            return True
        return sum(not each.has_default for each in self.parameters) <= count <= len(self.parameters)


def find_kernels(code: str) -> list[Declaration]:
    """Every kernel that the code declares."""
    found = (_declaration(code, mark.start()) for mark in _GLOBAL.finditer(code))
    return [each for each in found if each]


def _declaration(code: str, position: int) -> Declaration | None:
    name = _NAME.search(code, position)
    while name and _ATTRIBUTE.fullmatch(name[1]):
        name = _NAME.search(code, split_list(code, name.end() - 1)[1])
    if not name or re.search(r"[;{}]|\n[ \t]*#", code[position : name.start()]):
        return None
    items, end = split_list(code, name.end() - 1)
    head = code[max(code.rfind(mark, 0, position) for mark in ";{}") + 1 : name.start()]
    templates = list(re.finditer(r"\btemplate\s*<", head))
    define = _DEFINE.match(code, code.rfind("\n", 0, position) + 1)
    variables = re.findall(r"\w+", define[1]) if define else []
    pieces = re.findall(r"\w+", name[1])
    hidden = any(
        "#" in item or (re.fullmatch(r"[A-Z_]+(?:\(.*)?", item) and item != "GM_ADDR") for item in items
    )
    following = _GLOBAL.search(code, end)
    return Declaration(
        "##".join(pieces),
        "".join(r"\w+" if piece in variables else piece for piece in pieces),
        tuple(map(Parameter, split_list(head, templates[-1].end() - 1)[0])) if templates else (),
        None if hidden else tuple(Parameter(item) for item in items if item != "void"),
        _stated_core(head, code[end : following.start() if following else None]),
    )


def _stated_core(head: str, body: str) -> Core | None:
    if mix := re.search(r"\b__mix__\s*\(\s*(\w+)", head):
        return "vector" if mix[1] == "0" else "mix"
    if re.search(r"\b__vector__\b", head):
        return "vector"
    if re.search(r"\b__cube__\b", head):
        return "cube"
    if task := _TASK_TYPE.search(body):
        return "vector" if "AIV" in task[1] else "cube" if task[1] in ("AIC_ONLY", "MIX_AIC_1_0") else "mix"
    return None


def core_kind(declaration: Declaration | None, code: str) -> Core:
    """Where a kernel runs: as it states, or else as its calls imply."""
    if declaration and declaration.core:
        return declaration.core
    return "mix" if _CUBE_CALL.search(code) else "vector"


def core_count(core: Core, soc: Soc) -> int:
    """How many blocks can run at once. A block of a mixed kernel takes a cube core."""
    return soc.vector_cores if core == "vector" else soc.cube_cores


def waits_for_other_cores(code: str) -> bool:
    """Whether a block may wait for another, which never starts if there are more blocks than cores."""
    return bool(_CROSS_CORE_CALL.search(code))
