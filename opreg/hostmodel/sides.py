"""Has clang check `__aicore__` and `__gm__`, as its own `device` attribute and an address space.

bisheng is a clang with the same two ideas. Unlike subset.py, this resolves names and instantiates templates. An error
is a finding only if it lies in a device function of the user's, and goes away when every function serves both sides
and every pointer is plain.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from opreg.errors import Location
from opreg.hostmodel import MODEL_INCLUDE
from opreg.hostmodel.subset import is_device_code
from opreg.hostmodel.unit import Staged

UNCHECKED = "`__aicore__` and `__gm__` were checked from tokens only, since {}"
NO_CLANG = UNCHECKED.format("clang is not installed")
_RULE = "unsupported"

_PARSE = (
    # As device code, but for this machine, whose standard library it includes.
    *("-x", "cuda", "--cuda-host-only", "-Xclang", "-fcuda-is-device", "-nocudainc", "-nocudalib"),
    *("-fsyntax-only", "-w", "-ferror-limit=0"),
    *(
        "-fno-caret-diagnostics",
        "-fno-color-diagnostics",
        "-fno-spell-checking",
        "-fdiagnostics-format=clang",
    ),
)
_SPACE = "__attribute__((address_space(1)))"
_SIDES, _SPACES = "-DOPREG_WITH_SIDES", "-DOPREG_WITH_SPACES"
# Of the model's headers, those that device code may not call into.
_HOST_HEADERS = (
    *("acl/", "ascendc/host_api/", "base/", "exe_graph/", "graph/", "lib/matrix/", "op_common/log/"),
    *("op_common/op_host/", "platform/", "register/", "runtime/", "securec.h", "tiling/", "toolchain/"),
)
# An error, and the notes that follow it.
_ERROR = re.compile(r"^(?:(.+?):(\d+):(\d+)|\S+): (fatal )?error: (.*)((?:\n(?!.*error: ).*)*)", re.MULTILINE)
# bisheng's `half` and its like are built in. The model's are classes, whose members reach no other address space.
_NUMBER_MEMBER = re.compile(r"model/numbers\.h:\d+:\d+: note: candidate")
_HOST_CALL = (
    "device code calls a host function",
    "declare that function `__aicore__ inline`, or use Ascend C's own interfaces in its place",
)
_WRONG_SPACE = (
    "a pointer gains or loses __gm__",
    "write `__gm__` in the type of every pointer to global memory, and of no other",
)


class Breach(NamedTuple):
    """A line that the device's compiler would refuse."""

    file: str
    line: int
    message: str

    def waiver_in(self, waivers: Iterable[str]) -> str | None:
        """The first that covers it. They are spelt `rule`, `rule@file` or `rule@file:line`."""
        places = (f"/{self.file}", f"/{self.file}:{self.line}")
        for waiver in waivers:
            rule, _, at = waiver.partition("@")
            if rule == _RULE and (not at or any(place.endswith(f"/{at}") for place in places)):
                return waiver
        return None


class Report(NamedTuple):
    """`read` are the files that it depends on. `unchecked` says why clang gave no verdict, if it gave none."""

    breaches: list[Breach]
    read: list[str]
    unchecked: str = ""


class _UnparsedError(Exception):
    """clang stopped before the end of the unit."""


def check_sides(staged: Staged, passes: Sequence[Callable[[Sequence[str]], str]]) -> Report:
    """Each of `passes` runs clang for one type of core, with more words, and returns what it printed."""
    read = [source.name for source in staged.sources]
    if hiding := next((each for each in staged.sources if re.search(r"\b__CCE__\b", each.text)), None):
        return Report([], read, UNCHECKED.format(f"{hiding.name} tests __CCE__, which only bisheng defines"))
    try:
        breaches = {breach for parse in passes for breach in _breaches(staged, parse)}
    except _UnparsedError as error:
        return Report([], read, UNCHECKED.format(f"clang cannot parse the unit: {error}"))
    return Report(sorted(breaches), read)


def _breaches(staged: Staged, parse: Callable[[Sequence[str]], str]) -> list[Breach]:
    sources = {os.path.realpath(source.name): source for source in staged.sources}
    headers = ["model/sides.h", *_device_headers(staged), "model/sides_end.h"]
    words = [*_PARSE, *(word for each in headers for word in ("-include", str(MODEL_INCLUDE / each)))]

    def errors(*attributes: str) -> dict[Location, str]:
        """Those in the user's device functions."""
        found: dict[Location, str] = {}
        for file, line, column, fatal, text, notes in _ERROR.findall(parse([*words, *attributes])):
            if fatal or not file:
                raise _UnparsedError(text)
            if _NUMBER_MEMBER.search(notes):
                continue
            if (source := sources.get(os.path.realpath(file))) and is_device_code(source, int(line)):
                found.setdefault(Location(file, int(line), int(column)), text)
        return found

    suspects = errors(_SIDES, _SPACES)
    anyway = errors() if suspects else {}
    calls = errors(_SIDES) if suspects.keys() - anyway.keys() else {}
    breaches: dict[tuple[str, int], Breach] = {}
    for place, text in (suspects | calls).items():
        if place not in anyway:
            cause, remedy = _HOST_CALL if place in calls else _WRONG_SPACE
            message = f"{place}: [{_RULE}] {cause}\n  clang: {text.replace(_SPACE, '__gm__')}\n  {remedy}"
            breaches.setdefault((place.file, place.line), Breach(place.file, place.line, message))
    return list(breaches.values())


def _device_headers(staged: Staged) -> list[str]:
    named = (include.name for source in staged.sources for include in source.includes.values())
    relative = (name for name in named if not name.startswith(("/", "../", *_HOST_HEADERS)))
    own = (name for name in relative if (MODEL_INCLUDE / name).is_file())
    return list(dict.fromkeys(["kernel_operator.h", *own]))
