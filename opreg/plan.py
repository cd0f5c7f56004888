"""What plugins and the planner return: plain data that says how to build and check an operator.

Paths are POSIX strings. Those inside the project are relative to its root, where every step runs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

from .errors import Problem
from .hardware import Soc
from .model import Operator, Variant

CHECKS = ("smoke", "precision", "perf")


@dataclass(frozen=True)
class Flags:
    """Additions to a unit's compile line, and to the link line of the library that holds it."""

    defines: tuple[str, ...] = ()  # NAME or NAME=value
    includes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # in bisheng's spelling; the host target drops those for the device alone
    libraries: tuple[str, ...] = ()  # a name for -l, or a file's path
    library_dirs: tuple[str, ...] = ()  # the link waits for what the backend's steps make in them
    link_last: tuple[str, ...] = ()  # ends the link line, after the user's own flags
    cores: tuple[
        str, ...
    ] = ()  # that a device unit runs on: cube, vector or both; by default, the operator's
    clang: bool = False  # the unit uses C++ that only clang, and so bisheng, accepts

    def __add__(self, other: Flags) -> Flags:
        lists = {name: value + vars(other)[name] for name, value in vars(self).items() if name != "clang"}
        return Flags(**lists, clang=self.clang or other.clang)


class Buffer(TypedDict, total=False):
    """One on-chip buffer of a kernel. It takes `count` times `bytes`."""

    name: str
    bytes: int
    count: int  # 1 unless it says otherwise; 2 for a double buffer
    memory: str  # UB unless it says L1, L0A, L0B or L0C


class CallSequence(TypedDict):
    """A kernel's calls with their operands, in order, as its source spells them."""

    language: str  # as Markdown names it
    parts: Mapping[str, Sequence[str]]  # lines of code, by the function or the core that runs them


class Facts(TypedDict, total=False):
    """What the core reads of a variant's `Unit.facts`. A backend may add keys, which `opreg explain` prints."""

    # The standard cases take their sizes from these.
    cores: int
    tile_length: int  # elements
    row_lengths: Sequence[int]  # at which a kernel over rows changes its way
    many_tiles: int  # for each core, from which it changes its way
    any_axis: bool  # whether its kernels may walk along other axes than the last
    tile: Sequence[int]  # a matmul's block, as M, N and K
    shapes: Sequence[Sequence[int]]  # more of those, at which a matmul changes its way
    limits: Sequence[str]  # the conditions, beside the profile's `when`, that a call must meet
    # The report and the design document show these.
    buffers: Sequence[Buffer]
    workspace_bytes: int | str
    calls: Sequence[str]  # the names of the calls that do the work
    call_sequence: CallSequence  # without it, the design document quotes `calls` from the unit's C++
    tile_ir: Mapping[str, Sequence[str]]  # the steps of each stage, which `opreg explain --ir` prints
    kernel: str  # the one that does the main work, which that quotation starts with


@dataclass(frozen=True)
class Unit:
    """A generated file: a Jinja2 template and its context.

    A `device` unit is Ascend C and a `host` unit is plain C++; both are compiled into the operator's library.
    Any other, such as a header, is only written. Variants may share a unit, if it renders the same for all.

    A template can include those in its own folder and in `template_dirs`. Beside `context` it sees `operator`,
    `variant` and `soc`. `facts` describe the variant to `opreg explain` and to the checks, in JSON's types:
    see `Facts`.
    """

    name: str
    template: Path
    context: Mapping[str, Any] = field(default_factory=dict)
    language: Literal["device", "host"] | None = None
    flags: Flags = field(default_factory=Flags)
    facts: Mapping[str, Any] = field(default_factory=dict)
    template_dirs: tuple[Path, ...] = ()


class Exportable(NamedTuple):
    """What `opreg export` makes a variant's tiling function and kernel from.

    One of `units` is a device unit, and the others are its headers. A call must make one launch at most, and give it
    each tensor as `args.NAME.Data()`. What the host's functions use must be plain C++.
    """

    units: tuple[Unit, ...]
    namespace: str  # that holds the unit's own code
    task: str | None = None  # such as AIV_ONLY, for kernels without KERNEL_TASK_TYPE_DEFAULT
    library: str = ""  # the variable that names a checkout, if the kernels need its include/


@dataclass(frozen=True)
class Step:
    """One command, run without a shell. A step that reads another's output runs after it.

    It runs again when its argv, environment, `identity` or the content of an input changes. So it does when a
    file listed in `depfile` (Make's format) changes, or a file that could shadow one appears in `search`.
    An output that is a whole word of argv is written under another name, and renamed on success.
    """

    title: str
    argv: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    search: tuple[str, ...] = ()  # include folders
    depfile: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    identity: str = ""  # of the tools behind argv; the same on every machine that has the same tools
    shared: bool = False  # the same in every project, so kept in the user's cache even without cache=
    cost: float = 1.0  # a rough time, as long steps start first
    resident: int = (
        0  # how many words of argv start a script that can serve many steps; see execute/resident.py
    )


@dataclass(frozen=True)
class Harness:
    """How to check an operator. The functions are `module:function` strings, imported only by child processes.

    None selects the common one: the library called through ACL, the formula as the reference, the standard
    cases. The file's own `reference` key overrides `reference`. `options` go to the functions, in JSON's types.
    """

    launcher: str | None = None
    reference: str | None = None
    cases: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    skip: str | None = None  # why no check can run here


@dataclass(frozen=True)
class Check:
    """One check of one variant. It runs after the operator is built, and again when an input changes."""

    kind: str
    variant: str
    argv: tuple[str, ...]
    inputs: tuple[str, ...]
    result: str
    environment: Mapping[str, str]
    identity: str  # of what the registry file says about this variant, and of the code that checks it


@dataclass(frozen=True)
class Plan:
    """Everything that building and checking one operator takes."""

    operator: Operator
    soc: Soc
    variants: tuple[Variant, ...]
    skipped: Mapping[str, str]  # variants that cannot be built here, with the reason
    facts: Mapping[str, Facts]  # by variant
    files: Mapping[str, str]  # generated text, by path
    steps: tuple[Step, ...]
    support: tuple[Step, ...]  # the steps that it shares with other operators, which come first
    checks: tuple[Check, ...]
    folder: str
    manifest: str  # directly in `folder`, unless a filter has left variants out
    probed: frozenset[str]  # the paths that planning looked for
    warnings: tuple[Problem, ...] = ()
    baseline: Plan | None = None  # the operator that perf compares with
    twin: Plan | None = None  # its build for the host model, on which a device's cases are grown

    def result_path(self, variant: str, check: str) -> str:
        return result_path(self.folder, variant, check)


def trace_path(build_dir: str, variant: str) -> str:
    """Where perf leaves the timeline behind a variant's estimates."""
    return f"{build_dir}/perf/{variant}.trace.json"


def result_path(folder: str, variant: str, check: str) -> str:
    """Where a check of an operator that is built in `folder` leaves its rows."""
    return f"{folder}/checks/{variant}.{check}.json"
