"""The unit of a kernel that is launched with the `args` and `blocks` of its registry file."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opreg.errors import Problem, UserError, raise_errors
from opreg.hookspecs import Context
from opreg.plan import Flags, Unit

from .arguments import block_limit, parse_arguments, parse_blocks, parse_count
from .declarations import core_count
from .spec import Kernel

TEMPLATES = Path(__file__).with_name("templates")
INCLUDE = Path(__file__).with_name("include")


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
    return Flags(includes=includes, link_last=repeated)


def direct_unit(kernel: Kernel, headers: list[Unit], context: Context) -> Unit:
    """Raises UserError with every mistake in the kernel's keys."""
    soc = context.soc
    _check_template(kernel)
    parsers: dict[str, Callable[[], Any]] = {
        "arguments": lambda: parse_arguments(kernel, ["workspace"] * ("workspace" in kernel.keys)),
        "blocks": lambda: parse_blocks(kernel, soc),
        "workspace": lambda: parse_count(kernel, "workspace", soc, "0"),
    }
    parsed: dict[str, Any] = {}
    problems: list[Problem] = []
    for key, parse in parsers.items():
        try:
            parsed[key] = parse()
        except UserError as error:
            problems += error.problems
    raise_errors(problems)
    arguments = parsed["arguments"]
    if "workspace" in kernel.keys and not any(each.kind == "workspace" for each in arguments):
        raise kernel.error(
            kernel.path("workspace"), "the kernel is not given its workspace", "add `workspace` to args"
        )
    (blocks, fixed_blocks), (workspace, fixed_bytes) = parsed["blocks"], parsed["workspace"]
    cores = core_count(kernel.core, soc)
    values = {
        "source": include_name(kernel, kernel.source)[0],
        "headers": [header.name for header in headers],
        "entry": kernel.entry,
        "arguments": arguments,
        "blocks": blocks,
        "block_limit": block_limit(kernel, soc),
        "workspace": workspace if "workspace" in kernel.keys else None,
        "names": {} if cores == kernel.operator.cores(soc) else {"cores": f"{cores}L"},
    }
    facts = {
        "source": kernel.source,
        "entry": kernel.entry.scope + kernel.entry.name + kernel.entry.template,
        "cores": fixed_blocks or cores,
        "blocks": blocks.text,
        "workspace_bytes": workspace.text if fixed_bytes is None else fixed_bytes,
    }
    flags = source_flags(kernel, context)
    return Unit(f"{kernel.variant.name}.asc", TEMPLATES / "direct.asc.j2", values, "device", flags, facts)


def _check_template(kernel: Kernel) -> None:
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
