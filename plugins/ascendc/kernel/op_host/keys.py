"""Tiling keys: which a kernel has, and whether each needs a compile of its own."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..declarations import waits_for_other_cores
from ..sources import split_list
from ..spec import Kernel
from .constants import Constants

_TESTS = re.compile(r"\bTILING_KEY_(?:IS|LIST)\s*\(")
_COMPARED = re.compile(r"\bTILING_KEY_VAR\s*==\s*(\w+)")
_IN_DIRECTIVE = r"^[ \t]*#[ \t]*(?:el)?if\b.*\bTILING_KEY_(?:VAR|IS|LIST)\b"
_AT_COMPILE_TIME = re.compile(
    r"\bTILING_KEY_VAR\b|\bconstexpr\s*\([^;{]*\bTILING_KEY_|" + _IN_DIRECTIVE, re.M
)
_DEFAULT_TASK = re.compile(r"\bKERNEL_TASK_TYPE_DEFAULT\s*\(\s*(?:\w+::)*KERNEL_TYPE_(\w+)")
_KEY_TASK = re.compile(r"\bKERNEL_TASK_TYPE\s*\(\s*(\w+)\s*,\s*(?:\w+::)*KERNEL_TYPE_(\w+)")
_TEMPLATE_KEYS = re.compile(r"\bASCENDC_TPL_ARGS_DECL\s*\(")


@dataclass(frozen=True)
class Task:
    """A kernel type by CANN's name, and the cores of one block."""

    name: str
    attribute: str
    cubes: int
    vectors: int


_TASKS = {
    task.name: task
    for task in (
        Task("AIV_ONLY", "__vector__", 0, 1),
        Task("AIC_ONLY", "__cube__", 1, 0),
        Task("MIX_AIV_1_0", "__mix__(0, 1)", 0, 1),
        Task("MIX_AIC_1_0", "__mix__(1, 0)", 1, 0),
        Task("MIX_AIC_1_1", "__mix__(1, 1)", 1, 1),
        Task("MIX_AIC_1_2", "__mix__(1, 2)", 1, 2),
    )
}


@dataclass(frozen=True)
class Build:
    """One compile of the kernel. It serves `keys`, or any key if there are none.

    With `fixed`, its one key is a constant. With `scope`, the namespace of the ASCENDC_TPL_ macros, it serves
    the keys that they select, and each may choose among `tasks`; otherwise there is one task.
    """

    tasks: tuple[Task, ...]
    keys: tuple[int, ...] = ()
    fixed: bool = False
    scope: str | None = None


def find_builds(kernel: Kernel, structs_differ: bool) -> list[Build]:
    """CANN compiles a kernel once for each key. One compile does, unless the key decides something earlier."""
    code = kernel.code
    default = _default_task(kernel)
    if (declaration := _TEMPLATE_KEYS.search(code)) and not kernel.entry.template:
        if re.search(_IN_DIRECTIVE, code, re.M):
            message = "the kernel has template tiling keys, and also tests its key in an #if"
            raise kernel.error(kernel.path("source"), message, "test the template's parameters instead")
        chosen = (task for task in _TASKS.values() if re.search(rf"\bASCENDC_TPL_{task.name}\b", code))
        return [
            Build(tuple(dict.fromkeys([default, *chosen])), scope=_namespace(code[: declaration.start()]))
        ]
    constants = Constants(code)
    tested = [item for match in _TESTS.finditer(code) for item in split_list(code, match.end() - 1)[0]]
    values = {text: constants.integer(text) for text in [*tested, *_COMPARED.findall(code)]}
    keys = tuple(sorted({value for value in values.values() if value is not None}))
    unknown = next((text for text, value in values.items() if value is None), None)
    tasks = {constants.integer(key): _TASKS.get(name, default) for key, name in _KEY_TASK.findall(code)}
    if not (structs_differ or tasks or _AT_COMPILE_TIME.search(code)):
        return [Build((default,), () if unknown else keys)]
    if unknown:
        remedy = "this kernel is compiled once for each key, so each must be a number or a macro for one"
        raise kernel.error(
            kernel.path("source"), f'cannot tell the value of the tiling key "{unknown}"', remedy
        )
    return [Build((tasks.get(key, default),), (key,), fixed=True) for key in keys or (0,)]


def _default_task(kernel: Kernel) -> Task:
    stated = [_TASKS[name] for name in _DEFAULT_TASK.findall(kernel.code) if name in _TASKS]
    if mix := re.search(r"\b__mix__\s*\(\s*(\d)\s*,\s*(\d)\s*\)", kernel.code):
        stated += [task for task in _TASKS.values() if task.attribute == f"__mix__({mix[1]}, {mix[2]})"]
    if stated:
        return stated[0]
    if kernel.core != "vector":
        return _TASKS["AIC_ONLY" if kernel.core == "cube" else "MIX_AIC_1_2"]
    # The hardware's barrier between vector cores is only set up for a mixed kernel.
    return _TASKS["MIX_AIV_1_0" if waits_for_other_cores(kernel.code) else "AIV_ONLY"]


def _namespace(code: str) -> str:
    """The qualifier, such as `::a::b::`, of the namespace that is open where the code ends."""
    opened: list[str] = []
    for mark in re.finditer(r"\bnamespace\s+([\w:]+)\s*\{|[{}]", code):
        if mark[0] != "}":
            opened.append(f"{mark[1]}::" if mark[1] else "")
        elif opened:
            opened.pop()
    return "::" + "".join(opened)
