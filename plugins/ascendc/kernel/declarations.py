"""What a source says about its kernels: their parameters and kind of core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from opreg.backend import CppCode, CppKernels
from opreg.hardware import Soc

Core = Literal["vector", "cube", "mix"]

_CROSS_CORE_CALLS = ("SyncAll", "IBWait", "WaitPreBlock", "GroupBarrier", "CrossCoreWaitFlag")
_INTEGER_WORDS = ("unsigned", "short", "long", "int")
_NUMBERS = (
    *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("size_t", "bool", "float", "double"),
)


class Parameter:
    """One parameter of a function or of a template."""

    def __init__(self, code: CppCode) -> None:
        self.text = str(code)
        self.has_default = code.has_any(("=", "..."))
        self.is_type = code.at(0) in ("typename", "class")
        self._declaration = code[: next(iter(code.find("=")), len(code))]

    @property
    def name(self) -> str:
        return next((text for text in reversed(self._declaration.texts) if text.isidentifier()), "_")

    @property
    def is_pointer(self) -> bool:
        return self._declaration.has_any(("*", "GM_ADDR"))

    @property
    def takes_bytes(self) -> bool:
        """Whether a `uint8_t*` converts to it as it is."""
        return "GM_ADDR" in self._declaration or bool(self._declaration.find(("uint8_t", "void"), "*"))

    @property
    def number_type(self) -> str | None:
        """Its type, if that is a built-in number."""
        words = [text for text in self._declaration.texts if text != "const"]
        if words[:2] == ["std", "::"]:
            del words[:2]
        if len(words) > 1 and words[-1].isidentifier() and words[-1] not in (*_INTEGER_WORDS, "char"):
            words.pop()  # its name
        spelt = " ".join(words)
        return spelt if spelt in _NUMBERS or (words and set(words) <= set(_INTEGER_WORDS)) else None


@dataclass(frozen=True)
class Declaration:
    """A `__global__` function. `parameters` is None where the toolkit's macros, or an #if on them, hide them."""

    name: str
    from_macro: bool
    template: tuple[Parameter, ...]
    parameters: tuple[Parameter, ...] | None

    def accepts(self, count: int) -> bool:
        if self.parameters is None:
            return True
        return sum(not each.has_default for each in self.parameters) <= count <= len(self.parameters)


def declarations_of(kernels: CppKernels) -> list[Declaration]:
    """Every kernel that the code declares."""
    return [
        Declaration(
            each.name.text,
            bool(each.name.macros),
            tuple(map(Parameter, each.template)),
            None
            if each.parameters is None or any(map(_is_unread_macro, each.parameters))
            else tuple(map(Parameter, each.parameters)),
        )
        for each in kernels.functions
    ]


def _is_unread_macro(item: CppCode) -> bool:
    return item.at(0).isupper() and item.at(0) != "GM_ADDR" and item.at(1) in ("", "(")


def core_kind(cubes: int, vectors: int) -> Core:
    """The kind of a block of these cores."""
    if cubes and vectors:
        return "mix"
    return "cube" if cubes else "vector"


def core_count(core: Core, soc: Soc) -> int:
    """How many blocks can run at once. A block of a mixed kernel takes a cube core."""
    return soc.vector_cores if core == "vector" else soc.cube_cores


def waits_for_other_cores(code: CppCode) -> bool:
    """Whether a block may wait for another, which never starts if there are more blocks than cores."""
    return code.has_any(_CROSS_CORE_CALLS)
