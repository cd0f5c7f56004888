"""Turns `kernel<<<blocks, nullptr, stream>>>(arguments)` into CANN's way of starting a kernel.

The kernel becomes a function that the operator's one entry calls for a tiling key. The arguments that are not tensors
become its tiling data, and the launch sets that data, the key and the number of blocks.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from opreg.errors import UnsupportedError
from opreg.files.cpp.code import CppCode
from opreg.files.cpp.kernels import CppKernels, core_types
from opreg.outputs.export.declarations import Declaration, Edit, Frame, edited, span
from opreg.outputs.export.names import Naming, camel_case


class Field(NamedTuple):
    """A member of the tiling data, and the host's expression for it."""

    declaration: str
    value: str
    in_workspace: bool = False


@dataclass(frozen=True)
class Kernel:
    """One tiling key of a variant. `arguments` are those of `function`, as the operator's entry spells them."""

    role: str  # such as `rows`; kernels of the same role in other dtypes share a key
    task: str  # CANN's kernel type, without KERNEL_TYPE_
    function: str
    data: str
    arguments: tuple[str, ...]
    in_workspace: bool


class _Site(NamedTuple):
    """A launch: its indices, the kernel's name and template arguments, and what stands in its two brackets."""

    start: int
    end: int
    name: str
    template: str
    settings: list[CppCode]
    arguments: list[CppCode]


class Launches:
    """Rewrites the launches of one variant, and collects the kernels that they start."""

    def __init__(self, naming: Naming, variant: str, profile: str, task: str | None, home: Frame) -> None:
        self.kernels: dict[str, Kernel] = {}
        self.structs: list[Declaration] = []
        self._naming = naming
        self._variant = variant
        self._profile = profile
        self._task = task
        self._home = home

    def rewrite(self, caller: Declaration, globals_: Mapping[str, Declaration]) -> Declaration:
        """`globals_` has the definition of each `__global__` function, by its name."""
        edits = [self._launch(caller, site, globals_) for site in _sites(caller.code)]
        return replace(caller, text=edited(caller.text, edits)) if edits else caller

    def function_name(self, name: str) -> str:
        return f"Run{camel_case(self._role(name))}"

    def _role(self, name: str) -> str:
        return name.removeprefix(f"{self._variant}_")

    def _launch(self, caller: Declaration, site: _Site, globals_: Mapping[str, Declaration]) -> Edit:
        definition = globals_.get(site.name)
        found = CppKernels(definition.code) if definition else None
        if not (definition and found and found.functions and found.functions[0].parameters is not None):
            raise UnsupportedError(f"the parameters of the kernel {site.name} cannot be read")
        task = next(iter(found.default_tasks.values()), self._task)
        if task is None:
            raise UnsupportedError(f"the kernel {site.name} does not say which cores it runs on")
        role = self._role(site.name)
        struct = f"{camel_case(role)}TilingData"
        fields, arguments = [], []
        generic = {each.at(1) for each in found.functions[0].template}
        for parameter, argument in zip(found.functions[0].parameters, site.arguments, strict=False):
            field, passed = self._pass(parameter, argument, struct)
            if field and parameter.has_any(generic):
                raise UnsupportedError(f'the type of "{parameter}" depends on a template of the kernel')
            fields += [field] if field else []
            arguments.append(passed)
        kernel = Kernel(
            "_".join(filter(None, (self._profile, role))),
            task,
            "::".join([*definition.scope, self.function_name(site.name)]) + site.template,
            f"{self._variant}::{struct}",
            tuple(arguments),
            any(each.in_workspace for each in fields),
        )
        if site.name not in self.kernels:
            self.kernels[site.name] = kernel
            self.structs.append(self._struct(struct, fields))
        elif self.kernels[site.name] != kernel:
            raise UnsupportedError(
                f"the kernel {site.name} is launched on different tensors by different calls"
            )
        setter = "LaunchMixed" if task.startswith("MIX") else "Launch"
        data = f"{struct}{{{', '.join(each.value for each in fields)}}}"
        call = f"args.context.{setter}({self._naming.key(kernel.role)}, {site.settings[0]}, {data})"
        return *span(caller.code, site.start, site.end), call

    def _struct(self, name: str, fields: Sequence[Field]) -> Declaration:
        lines = [each.declaration for each in fields] or ["uint64_t unused"]
        body = "".join(f"    {line};\n" for line in lines)
        return Declaration(f"struct {name} {{\n{body}}};", (self._home,), self._variant)

    def _pass(self, parameter: CppCode, argument: CppCode, struct: str) -> tuple[Field | None, str]:
        """What the tiling data holds for one argument, and how the entry passes it on."""
        declared = parameter[: next(iter(parameter.find("=")), len(parameter))]
        name = declared.texts[-1]
        kind = CppCode(
            each for each in declared.tokens[:-1] if each.text not in ("const", "__kfc_workspace__")
        )
        if not kind or not name.isidentifier():
            raise UnsupportedError(f'the kernel\'s parameter "{parameter}" has no name')
        if not kind.has_any(("GM_ADDR", "*")):
            return Field(f"{kind} {name}", str(argument)), f"data.{name}"
        cast = "" if kind.has_any(("GM_ADDR", "uint8_t", "void")) else f"({kind})"
        if argument.texts == ["nullptr"]:
            return None, "nullptr"
        if argument.texts[:2] + argument.texts[3:] == ["args", ".", ".", "Data", "(", ")"]:
            tensor = self._naming.tensors[argument.at(2)]
            return None, (cast and f"(__gm__ DTYPE_{tensor.upper()}*)") + self._naming.address(tensor)
        if argument.texts[:3] == ["static_cast", "<", "const"]:
            # The kernel reads this struct from memory, perhaps in whole blocks of 32 bytes.
            close = argument.items(1)[1]
            field = Field(f"alignas(32) {argument[3 : close - 2]} {name}", str(argument[close + 2 : -1]))
            return field, f"{cast}(tiling + __builtin_offsetof({self._variant}::{struct}, {name}))"
        field = Field(f"int64_t {name}Offset", f"args.context.OffsetOf({argument})", in_workspace=True)
        return field, f"{cast}InWorkspace(workspace, data.{name}Offset)"


def as_function(kernel: Declaration, name: str) -> Declaration:
    """A `__global__` function as one that the operator's entry can call."""
    code, head = kernel.code, kernel.head
    edits = [(*code.tokens[len(head) - 1].span, name)]
    marked = [(at, at + 1) for at in head.find(("__aicore__", "inline")) + code.find("__kfc_workspace__")]
    marked += [(at, at + 2) for at in head.find("extern", '"C"')]
    marked += zip(
        head.find(("__vector__", "__cube__", "__mix__")), (t.end for t in core_types(head)), strict=True
    )
    marked += [(call.start, call.end) for call in head.calls("__schedmode__")]  # the tiling function sets it
    marked += [(call.start, call.end + 1) for call in code.calls("KERNEL_TASK_TYPE_DEFAULT")]
    edits += [(code.tokens[start].span[0], code.tokens[end].span[0], "") for start, end in marked]
    edits += [(*code.tokens[at].span, "__aicore__ inline") for at in head.find("__global__")]
    return replace(kernel, text=edited(kernel.text, edits))


def _sites(code: CppCode) -> list[_Site]:
    sites = []
    for index in code.find("<<", "<"):
        name = code.opening(index - 1) - 1 if code.at(index - 1) == ">" else index - 1
        start = name
        while code.at(start - 1) == "::":
            start -= 2 if code.at(start - 2).isidentifier() else 1
        settings, after = code.items(index + 1)
        arguments, end = code.items(after + 2)
        sites.append(_Site(start, end, code.at(name), str(code[name + 1 : index]), settings, arguments))
    return sites
