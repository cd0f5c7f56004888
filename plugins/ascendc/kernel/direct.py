"""The unit of a kernel that is launched with the `args` and `blocks` of its registry file."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opreg.errors import Problem, UserError, raise_errors
from opreg.hookspecs import Context
from opreg.plan import Flags, Unit

from .arguments import ABSENT, block_limit, parse_arguments, parse_blocks, parse_count
from .declarations import core_count
from .siblings import sibling_folders
from .spec import Kernel

TEMPLATES = Path(__file__).with_name("templates")
INCLUDE = Path(__file__).with_name("include")

_SETS_SYSTEM = ("SetSysWorkspace", "SetSysWorkspaceForce")
# The calls that need the system's workspace, or skip it.
_SYSTEM_USE = ("__kfc_workspace__", "GetUserWorkspace", "GetSysWorkSpacePtr", *_SETS_SYSTEM)


def include_name(kernel: Kernel, file: str) -> tuple[str, tuple[str, ...]]:
    """How a generated unit names a file of the user's, and the include folders that this takes.

    The name starts with a folder, so that a generated file beside the unit cannot stand in for it.
    """
    if posixpath.isabs(file):
        return file, ()
    parent = posixpath.dirname(kernel.operator.folder)
    return posixpath.relpath(kernel.root / file, kernel.root / parent), (parent,)


def source_flags(kernel: Kernel, context: Context) -> Flags:
    """What a unit that includes the user's source needs."""
    # On the host each unit's symbols are made local. bisheng's objects keep theirs, so every variant repeats
    # the source's host functions and other kernels; none of those is called.
    repeated = () if context.toolchain.target == "host" else ("-Wl,--allow-multiple-definition",)
    includes = (str(INCLUDE), *include_name(kernel, kernel.source)[1], *kernel.includes)
    includes += sibling_folders(kernel.code.elsewhere, context)
    return Flags(includes=includes, link_last=repeated)


def upload_units(kernel: Kernel) -> list[Unit]:
    """What `Converter::Upload` needs. All the variants share them."""
    name, flags = kernel.operator.name, Flags(includes=(str(INCLUDE),))
    return [
        Unit(
            f"{name}__upload.asc", TEMPLATES / "upload.asc.j2", {}, "device", flags + Flags(cores=("vector",))
        ),
        Unit(f"{name}__upload_entry.cpp", TEMPLATES / "upload.cpp.j2", {}, "host", flags),
    ]


def direct_units(kernel: Kernel, context: Context) -> list[Unit]:
    """Raises UserError with every mistake in the kernel's keys."""
    soc = context.soc
    check_template(kernel)
    _check_standalone(kernel)
    for key in ("keys", "shapes"):
        if key in kernel.keys:
            remedy = "add `tiling`, the list of the operator's op_host sources"
            raise kernel.error(kernel.path(key), f"`{key}` is for a kernel with a tiling function", remedy)
    reserved = soc.architecture.system_workspace if kernel.code.has_any(_SYSTEM_USE) else 0
    buffers = ["workspace"] if reserved or "workspace" in kernel.keys else []
    default = [*(tensor.name for tensor in kernel.operator.tensors), *buffers]
    parsers: list[Callable[[], Any]] = [
        lambda: parse_arguments(kernel, default, [*buffers, ABSENT]),
        lambda: parse_blocks(kernel, soc),
        lambda: parse_count(kernel, "workspace", soc, "0"),
    ]
    parsed = []
    problems: list[Problem] = []
    for parse in parsers:
        try:
            parsed.append(parse())
        except UserError as error:
            problems += error.problems
    raise_errors(problems)
    arguments, (blocks, fixed_blocks), (workspace, fixed_bytes) = parsed
    passed = any((each.kind, each.name) == ("buffer", "workspace") for each in arguments)
    if "workspace" in kernel.keys and not passed:
        raise kernel.error(
            kernel.path("workspace"), "the kernel is not given its workspace", "add `workspace` to args"
        )
    reserved *= passed
    cores = core_count(kernel.core, soc)
    values = {
        "source": include_name(kernel, kernel.source)[0],
        "entry": kernel.entry,
        "arguments": arguments,
        "blocks": blocks,
        "block_limit": block_limit(kernel, soc),
        "workspace": workspace if passed else None,
        "reserved": reserved,
        "sets_system_workspace": _leaves_system_workspace_unset(kernel),
        "names": {} if cores == kernel.operator.cores(soc) else {"cores": f"{cores}L"},
    }
    varying = f"{reserved} + {workspace}" if reserved else workspace.text
    facts = {
        "source": kernel.source,
        "entry": kernel.entry.scope + kernel.entry.name + kernel.entry.template,
        "cores": fixed_blocks or cores,
        "blocks": blocks.text,
        "workspace_bytes": varying if fixed_bytes is None else reserved + fixed_bytes,
    }
    kinds = ("cube", "vector") if kernel.core == "mix" else (kernel.core,)
    flags = source_flags(kernel, context) + Flags(cores=kinds)
    if context.toolchain.target != "host":
        # The entry is the one symbol of the source that is called, so each variant's needs a name of its own.
        flags += Flags(defines=(f"{kernel.entry.name}={kernel.variant.name}_kernel",))
    unit = Unit(f"{kernel.variant.name}.asc", TEMPLATES / "direct.asc.j2", values, "device", flags, facts)
    uploads = bool(kernel.operator.lists) or any(
        each.kind == "struct" and each.parameter and each.parameter.is_pointer for each in arguments
    )
    return [unit, *upload_units(kernel)] if uploads else [unit]


def _leaves_system_workspace_unset(kernel: Kernel) -> bool:
    """CANN 8.5 sets it only for a kernel that marks its parameter and registers a Matmul."""
    code = kernel.code
    by_stub = "__kfc_workspace__" in code and kernel.uses_matmul
    return "GetUserWorkspace" in code and not by_stub and not code.has_any(_SETS_SYSTEM)


def check_template(kernel: Kernel) -> None:
    """The entry must have template arguments if, and only if, the kernel needs them."""
    entry = kernel.entry
    templates = [each.template for each in kernel.declarations]
    if templates and entry.template and not any(templates):
        raise kernel.error(entry.path, f"{entry.name} is not a template", f"write `entry: {entry.name}`")
    if templates and not entry.template and all(any(not p.has_default for p in each) for each in templates):
        first = next(iter(kernel.variant.dtypes)).upper()
        example = ", ".join(f"DTYPE_{first}" if each.is_type else each.name for each in templates[0])
        raise kernel.error(
            entry.path, f"{entry.name} is a template", f'give its arguments: "{entry.name}<{example}>"'
        )


def _check_standalone(kernel: Kernel) -> None:
    code = kernel.code
    for word in (*code.words, *code.conditions.words):
        needs_tiling = word == "TILING_KEY_IS" or word.startswith(("GET_TILING_DATA", "ORIG_DTYPE_"))
        if needs_tiling and word not in code.named:
            remedy = "add `tiling`, the list of the operator's op_host sources"
            raise kernel.error(
                kernel.path("source"), f"{word} is for a kernel with a tiling function", remedy
            )
