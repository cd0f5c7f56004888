"""The headers compile without a warning, and what Python says about them is true.

One program holds a unit of every kind for every dtype. Its static assertions hold the limits and the tiling structs.
"""

import os
import re
import shutil
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from opreg.hostmodel import MODEL_INCLUDE
from opreg.planning.abi import ABI_INCLUDE
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg_plugins.ascendc.kinds import INCLUDE, KINDS, limits
from opreg_plugins.ascendc.kinds.signatures import SIGNATURES
from opreg_plugins.ascendc.kinds.structs import STRUCTS

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def planned(make_project):
    """A project with every kind, and each kind's plan."""
    project = make_project()
    for kind, signature in SIGNATURES.items():
        dtypes = ", ".join(signature.dtypes)
        project.write(f"registry/{kind}.yaml", f"backend: ascendc\nkind: {kind}\ndtypes: [{dtypes}]\n")
    plans = Project(Settings(project.root, os.environ, target="host")).plans()
    return project, {plan.operator.name: plan for plan in plans}


def assertions():
    for name in ("TILE", "WINDOW_BYTES", "PATCH", "MAX_SORTED", "MAX_POOLED"):
        yield f"static_assert(opreg::kinds::{name} == {getattr(limits, name)});"
    for family, structs in STRUCTS.items():
        yield f"namespace opreg::kinds::{family} {{"
        for struct, fields in structs.items():
            # A structured binding must name every member.
            names = ", ".join(field.name for field in fields)
            yield f"void Match{struct}({struct} whole) {{ [[maybe_unused]] auto [{names}] = whole;"
            for field in fields:
                yield f"static_assert(std::is_same_v<decltype({field.name}), {field.type}>);"
            yield from in_order(struct, fields)
            yield "}"
        yield "}"


def in_order(struct, fields):
    for first, second in pairwise(fields):
        yield f"static_assert(offsetof({struct}, {first.name}) < offsetof({struct}, {second.name}));"


def smallest_call(operator):
    space = f"opreg::op_{operator.name}"
    yield f"{{ {space}::Args args{{}};"
    for name in operator.variants[0].dtypes:
        rank = 1 if (operator.kind, name) == ("index_select", "index") else 3
        yield f"args.{name} = spy::Tensor({rank});"
    for attr in operator.attrs:
        if attr.name == "padding":
            yield "args.padding = {spy::ZERO, 1};"
        elif attr.type == "ints":
            yield f"args.{attr.name} = {{spy::ONES, 1}};"
        elif attr.type == "int":
            yield f"args.{attr.name} = 1;"
    yield f"spy::RunVariants({space}::variants, args); }}"


def write_program(project, plans):
    lines = ["#include <type_traits>", '#include "spy.h"']
    for name, plan in plans.items():
        for path, text in plan.files.items():
            project.write(f"units/{Path(path).name}", text.encode())
        lines += [f'#include "units/{variant.name}.asc"' for variant in plan.variants]
        lines.append(f"opreg::Variant<opreg::op_{name}::Args>* opreg::op_{name}::variants = nullptr;")
    lines += [*assertions(), "int main() {", "aclInit(nullptr);", "aclrtSetDevice(0);"]
    lines += [line for plan in plans.values() for line in smallest_call(plan.operator)]
    project.write("program.asc", "\n".join([*lines, "}", ""]))


@pytest.fixture(scope="module", params=["g++", pytest.param("clang++", marks=pytest.mark.slow)])
def reserved(request, planned):
    """For each variant and each kernel that it launched, the number of buffers of each size."""
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    project, plans = planned
    write_program(project, plans)
    project.opreg(
        *("compile", "program.asc", "-o", "program", "--npu-arch=dav-2201", f"cxx={request.param}"),
        *("-O0", "-Wall", "-Wextra", "-Werror", f"-I{HERE}", f"-I{INCLUDE}"),
        *("-isystem", str(MODEL_INCLUDE), "-isystem", str(ABI_INCLUDE)),
    )
    output = subprocess.run([project.root / "program"], stdout=subprocess.PIPE, text=True, check=True).stdout
    variants = {}
    for line in output.splitlines():
        match line.split():
            case ["variant", name]:
                kernels = variants[name] = {}
            case ["kernel", name, *_]:
                sizes = kernels[name.partition("<")[0]] = Counter()
            case ["buffer", count, size]:
                sizes[int(size)] += int(count)
            case _:
                pytest.fail(line)
    return variants


@pytest.mark.parametrize("kind", KINDS)
def test_the_buffers_are_those_that_the_kernel_reserves(planned, reserved, kind):
    plan = planned[1][kind]
    assert len(plan.facts) == len(SIGNATURES[kind].dtypes)
    for name, facts in plan.facts.items():
        described = Counter()
        for buffer in facts["buffers"]:
            described[buffer["bytes"]] += buffer["count"]
        assert reserved[name][facts["kernel"]] == described, name
        # Select keeps the last 8 KiB for itself.
        assert sum(size * count for size, count in described.items()) <= plan.soc.ub_bytes - 8192


def with_its_includes(header):
    text = (INCLUDE / header).read_text()
    return text + "".join(map(with_its_includes, re.findall(r'#include "(opreg/kinds/.*)"', text)))


@pytest.mark.parametrize("kind", KINDS)
def test_the_calls_and_the_meanings_of_fields_are_in_the_headers(planned, kind):
    source = with_its_includes(f"opreg/kinds/{SIGNATURES[kind].family}.h")
    for facts in planned[1][kind].facts.values():
        assert [call for call in facts["calls"] if not re.search(rf"\b{call}[(<]", source)] == []
        assert len(facts["tiling_fields"]) >= 5
        for field in facts["tiling_fields"]:
            assert re.search(rf"{field['type']} {field['name']}; +// {re.escape(field['meaning'])}\n", source)
