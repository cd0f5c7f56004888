"""All that a plugin may import from opreg, beside the public data modules. docs/plugins.md says which are stable.

A name is imported when it is first used. So a build pays only for what its plugins use, and the names that need
NumPy stay out of SCons.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opreg.authoring.importing.definition import snake_case as snake_case
    from opreg.checks.case import has_dtype as has_dtype, resolve as resolve
    from opreg.checks.declared import declared_cases as declared_cases
    from opreg.checks.ranks.launcher import RankLauncher as RankLauncher
    from opreg.checks.references import ROUNDING as ROUNDING, Expected as Expected
    from opreg.checks.subject import Subject as Subject
    from opreg.cli.check_steps import run_check_steps as run_check_steps
    from opreg.files import HEADERS as HEADERS, walk_files as walk_files
    from opreg.files.cpp.code import CppCode as CppCode
    from opreg.files.cpp.kernels import TASK_SHAPES as TASK_SHAPES, CppKernels as CppKernels
    from opreg.files.cpp.preprocessor import CppReader as CppReader, CppUnit as CppUnit
    from opreg.formula import (
        Formula as Formula,
        formula_defaults as formula_defaults,
        formula_of as formula_of,
        parse_formula as parse_formula,
    )
    from opreg.formula.casts import cast_route as cast_route
    from opreg.formula.expand import expand as expand
    from opreg.formula.extents import (
        LAST_AXIS as LAST_AXIS,
        LEADING as LEADING,
        ONE as ONE,
        ZERO as ZERO,
        Extent as Extent,
    )
    from opreg.formula.functions import COMBINE as COMBINE, FUNCTIONS as FUNCTIONS, REDUCTIONS as REDUCTIONS
    from opreg.formula.gradient import with_slopes as with_slopes
    from opreg.formula.graph import Level as Level, Node as Node, ordered as ordered
    from opreg.formula.index.ir import (
        ACROSS as ACROSS,
        COLUMN as COLUMN,
        Access as Access,
        Axis as Axis,
        Buffer as Buffer,
        Contract as Contract,
        Index as Index,
        Indirect as Indirect,
        Nest as Nest,
        Role as Role,
        Sort as Sort,
        View as View,
    )
    from opreg.formula.lower import (
        Lowered as Lowered,
        Program as Program,
        Store as Store,
        Window as Window,
        identity as identity,
        lower as lower,
        lower_kernels as lower_kernels,
    )
    from opreg.formula.reference import evaluate as evaluate, magnitudes as magnitudes
    from opreg.formula.schedule import (
        Sweep as Sweep,
        overwritten_early as overwritten_early,
        sweeps as sweeps,
    )
    from opreg.formula.signature import read_signature as read_signature
    from opreg.formula.tile.allocate import (
        Room as Room,
        Size as Size,
        Slot as Slot,
        allocate as allocate,
        live_steps as live_steps,
        room_for as room_for,
        stays_in_place as stays_in_place,
    )
    from opreg.formula.tile.banks import BANK_PERIOD as BANK_PERIOD, bank_offsets as bank_offsets
    from opreg.formula.tile.build import TileBuilder as TileBuilder
    from opreg.formula.tile.improve import hoist_fills as hoist_fills, improve as improve
    from opreg.formula.tile.ir import (
        Condition as Condition,
        Given as Given,
        Guard as Guard,
        Instruction as Instruction,
        Operand as Operand,
        Register as Register,
        Step as Step,
        Target as Target,
        computed_in as computed_in,
        constant as constant,
        stored_as as stored_as,
    )
    from opreg.formula.tile.legalise import legalise as legalise
    from opreg.formula.tile.scalars import block_scalars as block_scalars, hoist_scalars as hoist_scalars
    from opreg.formula.tile.text import tile_text as tile_text
    from opreg.formula.tile.verify import verify as verify
    from opreg.formula.types import integer_range as integer_range
    from opreg.hostmodel import MODEL_INCLUDE as MODEL_INCLUDE
    from opreg.matmul import HARNESS as HARNESS, matmul_harness as matmul_harness, signature as signature
    from opreg.matmul.budget import Budget as Budget, nearest_fit as nearest_fit
    from opreg.matmul.cases import matmul_cases as matmul_cases
    from opreg.matmul.epilogue import (
        PRODUCT as PRODUCT,
        epilogue_dtypes as epilogue_dtypes,
        epilogue_inputs as epilogue_inputs,
        is_per_group as is_per_group,
        with_epilogue as with_epilogue,
    )
    from opreg.matmul.profiles import (
        MAX_DIMENSION as MAX_DIMENSION,
        ProfileGate as ProfileGate,
        ShapeProbes as ShapeProbes,
        choose_gate as choose_gate,
        competing_variants as competing_variants,
    )
    from opreg.matmul.reference import matmul_operands as matmul_operands
    from opreg.planning.abi import ABI_INCLUDE as ABI_INCLUDE
    from opreg.planning.abi.names import cpp_expression as cpp_expression, cpp_name as cpp_name
    from opreg.planning.planner import operator_flags as operator_flags
    from opreg.registry.fixed import changed_tensors as changed_tensors, foreign_names as foreign_names
    from opreg.registry.rules import RESERVED_NAMES as RESERVED_NAMES, check_expression as check_expression
    from opreg.runtime.errors import LaunchError as LaunchError, UnavailableError as UnavailableError
    from opreg.runtime.launcher import Call as Call, Launcher as Launcher
    from opreg.runtime.manifest import Manifest as Manifest
    from opreg.toolchain.fixture import on_host_model as on_host_model, under_fixture as under_fixture
    from opreg.toolchain.releases import release_of as release_of
    from opreg.toolchain.toolkit import COMMON_HEADERS as COMMON_HEADERS
    from opreg.tools import Executor as Executor, Finished as Finished, Toolchain as Toolchain
    from opreg.values.arrays import Array as Array
    from opreg.values.shapes import (
        bind as bind,
        given_values as given_values,
        leading_groups as leading_groups,
        solving_order as solving_order,
    )

_NAMES_BY_MODULE = {
    "authoring.importing.definition": ("snake_case",),
    "checks.case": ("has_dtype", "resolve"),
    "checks.declared": ("declared_cases",),
    "checks.ranks.launcher": ("RankLauncher",),
    "checks.references": ("ROUNDING", "Expected"),
    "checks.subject": ("Subject",),
    "cli.check_steps": ("run_check_steps",),
    "files": ("HEADERS", "walk_files"),
    "files.cpp.code": ("CppCode",),
    "files.cpp.kernels": ("TASK_SHAPES", "CppKernels"),
    "files.cpp.preprocessor": ("CppReader", "CppUnit"),
    "formula": ("Formula", "formula_defaults", "formula_of", "parse_formula"),
    "formula.extents": ("LAST_AXIS", "LEADING", "ONE", "ZERO", "Extent"),
    "formula.casts": ("cast_route",),
    "formula.expand": ("expand",),
    "formula.functions": ("COMBINE", "FUNCTIONS", "REDUCTIONS"),
    "formula.graph": ("Level", "Node", "ordered"),
    "formula.index.ir": (
        "ACROSS",
        "COLUMN",
        "Access",
        "Axis",
        "Buffer",
        "Contract",
        "Index",
        "Indirect",
        "Nest",
        "Role",
        "Sort",
        "View",
    ),
    "formula.lower": ("Lowered", "Program", "Store", "Window", "identity", "lower", "lower_kernels"),
    "formula.reference": ("evaluate", "magnitudes"),
    "formula.schedule": ("Sweep", "overwritten_early", "sweeps"),
    "formula.signature": ("read_signature",),
    "formula.gradient": ("with_slopes",),
    "formula.tile.allocate": ("Room", "Size", "Slot", "allocate", "live_steps", "room_for", "stays_in_place"),
    "formula.tile.build": ("TileBuilder",),
    "formula.tile.ir": (
        "constant",
        "Condition",
        "Given",
        "Guard",
        "Instruction",
        "Operand",
        "Register",
        "Step",
        "Target",
        "computed_in",
        "stored_as",
    ),
    "formula.tile.legalise": ("legalise",),
    "formula.tile.scalars": (
        "block_scalars",
        "hoist_scalars",
    ),
    "formula.tile.text": ("tile_text",),
    "formula.tile.verify": ("verify",),
    "formula.tile.banks": ("BANK_PERIOD", "bank_offsets"),
    "formula.tile.improve": (
        "hoist_fills",
        "improve",
    ),
    "formula.types": ("integer_range",),
    "hostmodel": ("MODEL_INCLUDE",),
    "matmul": ("HARNESS", "matmul_harness", "signature"),
    "matmul.epilogue": ("PRODUCT", "epilogue_dtypes", "epilogue_inputs", "is_per_group", "with_epilogue"),
    "matmul.cases": ("matmul_cases",),
    "matmul.budget": ("Budget", "nearest_fit"),
    "matmul.profiles": ("MAX_DIMENSION", "ProfileGate", "ShapeProbes", "choose_gate", "competing_variants"),
    "matmul.reference": ("matmul_operands",),
    "planning.abi": ("ABI_INCLUDE",),
    "planning.abi.names": ("cpp_expression", "cpp_name"),
    "planning.planner": ("operator_flags",),
    "registry.fixed": ("changed_tensors", "foreign_names"),
    "registry.rules": ("RESERVED_NAMES", "check_expression"),
    "runtime.errors": ("LaunchError", "UnavailableError"),
    "runtime.launcher": ("Call", "Launcher"),
    "runtime.manifest": ("Manifest",),
    "toolchain.fixture": ("on_host_model", "under_fixture"),
    "toolchain.releases": ("release_of",),
    "toolchain.toolkit": ("COMMON_HEADERS",),
    "tools": ("Executor", "Finished", "Toolchain"),
    "values.arrays": ("Array",),
    "values.shapes": ("bind", "given_values", "leading_groups", "solving_order"),
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker would let any misspelt name through

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES[name]}", __package__), name)
