"""What Ascend C adds to C++: which functions are kernels, and which cores they run on.

The planner and the host model's driver both ask here, so that they cannot disagree.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from opreg.files.cpp.code import CppCode
from opreg.files.cpp.lexer import Token

Shape = tuple[int, int]  # the cube and vector cores of one block
VECTOR: Shape = (0, 1)
CUBE: Shape = (1, 0)
MIXED: Shape = (1, 2)

# CANN's kernel types, without their KERNEL_TYPE_.
TASK_SHAPES = {
    "AIV_ONLY": VECTOR,
    "AIC_ONLY": CUBE,
    "MIX_AIV_1_0": VECTOR,
    "MIX_AIC_1_0": CUBE,
    "MIX_AIC_1_1": (1, 1),
    "MIX_AIC_1_2": MIXED,
}

CORE_TYPES = ("__vector__", "__cube__", "__mix__")
REGISTERS_MATMUL = ("REGIST_MATMUL_OBJ", "REGIST_MATMUL_OBJ_STATIC")
_CUBE_WORK = ("Mmad", "MatmulImpl", *REGISTERS_MATMUL)
# These run on the cube too. But a vector kernel may well have a function of its own with such a name.
_CUBE_COPIES = ("LoadData", "Fixpipe")
_BEFORE_A_CALL = ("else", "return", "do", "template")
_ENDS = (";", "{", "}", "")

# Code without any of these says nothing about kernels.
KERNEL_WORDS = (
    "__global__",
    "KERNEL_TASK_TYPE_DEFAULT",
    "KERNEL_TASK_TYPE",
    *CORE_TYPES,
    *_CUBE_WORK,
    *_CUBE_COPIES,
)


class CoreType(NamedTuple):
    """A `__vector__`, `__cube__` or `__mix__(c, v)`: its counts as they are written, and the index after it."""

    cubes: str
    vectors: str
    shape: Shape
    end: int


class Function(NamedTuple):
    """A `__global__` function. `parameters` is None where a condition that is undecided changes them."""

    name: Token
    template: list[CppCode]
    parameters: list[CppCode] | None
    shape: Shape | None  # as it states, by a core type or by KERNEL_TASK_TYPE_DEFAULT
    body: range


class CppKernels:
    """The kernels in some code."""

    def __init__(self, code: CppCode) -> None:
        self._code = code
        found = [_function(code, index) for index in code.find("__global__")]
        self.functions = [each for each in found if each]
        self._has_nameless = len(self.functions) < len(found)

    def shape(self, name: str) -> Shape:
        """Where a kernel runs: as it states, or else as the code implies."""
        return self._stated.get(name, self.default)

    def task(self, function: Function) -> Shape | None:
        """What KERNEL_TASK_TYPE_DEFAULT states in its own body."""
        return next(
            (TASK_SHAPES[task] for at, task in self.default_tasks.items() if at in function.body), None
        )

    @cached_property
    def _stated(self) -> dict[str, Shape]:
        return {each.name.text: each.shape for each in reversed(self.functions) if each.shape}

    @property
    def several(self) -> bool:
        """Whether there is more than one kernel. bisheng then deduces the core type of none."""
        return len({each.name.text for each in self.functions}) > 1

    @property
    def all_stated(self) -> bool:
        """Whether every kernel states where it runs."""
        return not self._has_nameless and all(each.name.text in self._stated for each in self.functions)

    @property
    def stated_shapes(self) -> set[Shape]:
        """All that the code states anywhere."""
        tasks = [*self.default_tasks.values(), *(task for _, task in self.keyed_tasks)]
        return {each.shape for each in core_types(self._code)} | {TASK_SHAPES[task] for task in tasks}

    @cached_property
    def default_tasks(self) -> dict[int, str]:
        """The kernel type that each KERNEL_TASK_TYPE_DEFAULT names, by its index."""
        return _default_tasks(self._code)

    @property
    def keyed_tasks(self) -> list[tuple[CppCode, str]]:
        """The tiling key and the kernel type of each KERNEL_TASK_TYPE."""
        calls = [call.arguments for call in self._code.calls("KERNEL_TASK_TYPE") if len(call.arguments) == 2]
        return [(key, task) for key, given in calls if (task := _task(given))]

    @cached_property
    def shared_task(self) -> Shape | None:
        """What is stated outside every kernel, as in a function that they call, if that is one thing."""
        shapes = {
            TASK_SHAPES[task]
            for index, task in self.default_tasks.items()
            if not any(index in each.body for each in self.functions)
        }
        return shapes.pop() if len(shapes) == 1 else None

    @property
    def default(self) -> Shape:
        """Where a kernel runs that states nothing. bisheng deduces it from the instructions that it uses."""
        return self.shared_task or (MIXED if self.uses_cube else VECTOR)

    @cached_property
    def uses_cube(self) -> bool:
        """Whether the code has an instruction that only a cube core runs."""
        return self._code.has_any(_CUBE_WORK) or any(
            _calls_ascendc(self._code, name) for name in _CUBE_COPIES
        )


def _calls_ascendc(code: CppCode, name: str) -> bool:
    """Whether the code calls Ascend C's function of this name, and not only one of its own."""
    if code.find("AscendC", "::", name):
        return True
    before = [code.at(index - 1) for index in code.find(name, ("(", "<"))]
    declared = any(text.isidentifier() and text not in _BEFORE_A_CALL for text in before)
    return not declared and any(text not in (".", "->", "template") for text in before)


def core_types(code: CppCode) -> list[CoreType]:
    """Each one in the code. A `__mix__` whose counts are not numbers may need every core."""
    found = []
    for index in code.find(CORE_TYPES):
        if code.at(index) != "__mix__":
            shape = CUBE if code.at(index) == "__cube__" else VECTOR
            found.append(CoreType(str(shape[0]), str(shape[1]), shape, index + 1))
        elif code.at(index + 1) == "(" and len((call := code.call(index)).arguments) == 2:
            first, second = call.arguments
            cubes, vectors = first.integer(), second.integer()
            if cubes == 0:
                shape = (0, 1 if vectors is None else vectors)
            else:
                shape = MIXED if cubes is None or vectors is None else (cubes, vectors)
            found.append(CoreType(str(first), str(second), shape, call.end))
    return found


def body_after(code: CppCode, start: int) -> int | None:
    """The index of the brace that opens the function whose head goes on at `start`, if it is defined there."""
    while code.at(start) not in _ENDS:
        start = code.items(start)[1] if code.at(start) == "(" else start + 1
    return start if code.at(start) == "{" else None


def _task(argument: CppCode) -> str | None:
    return next(
        (task for text in argument.texts for task in TASK_SHAPES if text == f"KERNEL_TYPE_{task}"), None
    )


def _default_tasks(code: CppCode) -> dict[int, str]:
    calls = code.calls("KERNEL_TASK_TYPE_DEFAULT")
    return {call.start: task for call in calls if call.arguments and (task := _task(call.arguments[0]))}


def _name_after(code: CppCode, index: int) -> int | None:
    """The index of the name that the declaration at `index` declares."""
    while (text := code.at(index)) not in _ENDS:
        is_attribute = text in ("void", "alignas") or (text.startswith("__") and text.endswith("__"))
        if text in ("(", "["):
            index = code.items(index)[1]
        elif text.isidentifier() and not is_attribute and code.at(index + 1) == "(":
            return index
        else:
            index += 1
    return None


def _function(code: CppCode, mark: int) -> Function | None:
    name = _name_after(code, mark)
    if name is None:
        return None
    start = mark
    while code.at(start - 1) not in _ENDS:
        start -= 1
    head, call = code[start:name], code.call(name)
    templates = head.find("template", "<")
    template = head.items(templates[-1] + 1)[0] if templates else []
    brace = body_after(code, call.end)
    body = range(0) if brace is None else range(brace, code.items(brace)[1])
    # Each branch of an #if may have a head of its own, and the last core type is the nearest.
    shapes = [each.shape for each in reversed(core_types(head))]
    shapes += [TASK_SHAPES[task] for task in _default_tasks(code[body.start : body.stop]).values()]
    undecided = code[call.start : call.end].is_undecided
    parameters = None if undecided else [each for each in call.arguments if each.texts != ["void"]]
    return Function(code.tokens[name], template, parameters, next(iter(shapes), None), body)
