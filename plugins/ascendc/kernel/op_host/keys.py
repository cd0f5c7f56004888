"""Tiling keys: which a kernel has, and which of them share a compile."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from opreg.backend import TASK_SHAPES, CppCode, CppUnit

from ..declarations import waits_for_other_cores
from ..spec import Kernel
from .constants import Constants
from .structs import TilingStructs

_TESTS = ("TILING_KEY_IS", "TILING_KEY_LIST")
_KEY = "TILING_KEY_VAR"


@dataclass(frozen=True)
class Task:
    """A kernel type by CANN's name, and the cores of one block."""

    name: str
    attribute: str
    cubes: int
    vectors: int


_ATTRIBUTES = {"AIV_ONLY": "__vector__", "AIC_ONLY": "__cube__"}
_TASKS = {
    name: Task(name, _ATTRIBUTES.get(name, f"__mix__({cubes}, {vectors})"), cubes, vectors)
    for name, (cubes, vectors) in TASK_SHAPES.items()
}


@dataclass(frozen=True)
class Build:
    """One compile of the kernel. It serves `keys`, or any key if there are none.

    With `fixed`, its one key is a constant. With `scope`, the namespace of the ASCENDC_TPL_ macros, it serves
    the keys that they select, and each may choose among `tasks`; otherwise there is one task. One that
    `is_one_of_several` drops the branches of other keys, and its tiling data is `struct`.
    """

    tasks: tuple[Task, ...]
    keys: tuple[int, ...] = ()
    fixed: bool = False
    scope: str | None = None
    is_one_of_several: bool = False
    struct: str | None = None
    hides_key: bool = False  # the source asks whether TILING_KEY_VAR is defined, and is told no


def has_template_keys(kernel: Kernel) -> bool:
    return bool(kernel.code.find("ASCENDC_TPL_ARGS_DECL", "(")) and not kernel.entry.template


def listed_keys(kernel: Kernel) -> tuple[int, ...] | None:
    """Those that `keys` gives this variant. None stands for all."""
    listed = kernel.keys.get("keys")
    if isinstance(listed, Mapping):
        listed = listed.get(kernel.dtype_key("keys"))
    return None if listed is None else tuple(sorted(set(listed)))


def find_builds(kernel: Kernel, structs: TilingStructs) -> list[Build]:
    """CANN compiles a kernel once for each key. Here keys share a compile if they have the same task and struct."""
    code = kernel.code
    default, listed = default_task(kernel), listed_keys(kernel)
    in_directive = code.conditions.has_any((_KEY, *_TESTS))
    if listed == ():
        return []
    if has_template_keys(kernel):
        if in_directive and not _works_without_key(code):
            message = "the kernel has template tiling keys, and also tests its key in an #if"
            raise kernel.error(kernel.path("source"), message, "test the template's parameters instead")
        chosen = (task for task in _TASKS.values() if f"ASCENDC_TPL_{task.name}" in code)
        scope = _namespace(code[: code.find("ASCENDC_TPL_ARGS_DECL", "(")[0]])
        possible = tuple(dict.fromkeys([default, *chosen]))
        return [Build(possible, listed or (), scope=scope, hides_key=in_directive)]
    constants = Constants(code)
    tested = [key for each in (code, code.conditions) for key in _tested_keys(each)]
    values = {str(key): constants.integer(key) for each in tested for key in each.choices()}
    keys = tuple(sorted({value for value in values.values() if value is not None}))
    unknown = next((text for text, value in values.items() if value is None), None)
    if listed and keys and not unknown and (strangers := sorted(set(listed) - set(keys))):
        remedy = f"its keys are {', '.join(map(str, keys))}"
        raise kernel.error(kernel.path("keys"), f"the kernel has no tiling key {strangers[0]}", remedy)
    tasks = {constants.integer(key): _TASKS[name] for key, name in kernel.kernels.keyed_tasks}
    in_constexpr = any(each.has_any(_TESTS) for call in code.calls("constexpr") for each in call.arguments)
    needs_constant = in_directive or in_constexpr or _KEY in code
    if not (structs.by_key or tasks or needs_constant or listed):
        return [Build((default,), () if unknown else keys)]
    if unknown and not listed:
        remedy = "this kernel is compiled apart for some keys: make each a number or a macro for one, or list `keys`"
        raise kernel.error(
            kernel.path("source"), f'cannot tell the value of the tiling key "{unknown}"', remedy
        )
    keys = listed or keys or (0,)
    if needs_constant or not all(map(structs.is_decided_for, keys)):
        return [Build((tasks.get(key, default),), (key,), fixed=True) for key in keys]
    groups: dict[tuple[Task, str | None], list[int]] = {}
    for key in keys:
        groups.setdefault((tasks.get(key, default), structs.struct_for(key)), []).append(key)
    return [
        Build((task,), tuple(own), is_one_of_several=True, struct=struct)
        for (task, struct), own in groups.items()
    ]


def _works_without_key(code: CppUnit) -> bool:
    """Whether the key occurs only in conditions that start with `defined(TILING_KEY_VAR) &&`."""
    testing = [each for each in code.each_condition if each.has_any((_KEY, *_TESTS))]
    asks_first = _KEY in code.named and all(each.texts[:2] == ["defined", "&&"] for each in testing)
    return asks_first and not code.has_any((_KEY, *_TESTS))


def _tested_keys(code: CppCode) -> list[CppCode]:
    keys = [key for call in code.calls(*_TESTS) for key in call.arguments]
    for index in code.find(_KEY, "=="):
        start = index + 2
        end = start + 1
        if code.at(start) == "(":
            end = code.items(start)[1]
        elif code.at(start) == "#if":
            end = code.texts.index("#endif", start) + 1
        while code.at(end) == "::":
            end += 2
        keys.append(code[start:end])
    return keys


def default_task(kernel: Kernel) -> Task:
    stated = [_TASKS[name] for name in kernel.kernels.default_tasks.values()]
    if "__mix__" in kernel.code:
        mixed = (task for task in _TASKS.values() if task.name not in _ATTRIBUTES)
        stated += [task for task in mixed if (task.cubes, task.vectors) == kernel.shape]
    if stated:
        return stated[0]
    if kernel.core != "vector":
        return _TASKS["AIC_ONLY" if kernel.core == "cube" else "MIX_AIC_1_2"]
    # The hardware's barrier between vector cores is only set up for a mixed kernel.
    return _TASKS["MIX_AIV_1_0" if waits_for_other_cores(kernel.code) else "AIV_ONLY"]


def _namespace(code: CppCode) -> str:
    """The qualifier, such as `::a::b::`, of the namespace that is open where the code ends."""
    opened: list[str] = []
    for index in code.find(("{", "}")):
        if code.at(index) == "{":
            start = index - 1
            while code.at(start - 1) == "::":
                start -= 2
            opened.append(f"{code[start:index]}::" if code.at(start - 1) == "namespace" else "")
        elif opened:
            opened.pop()
    return "::" + "".join(opened)
