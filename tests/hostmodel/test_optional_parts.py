"""Which parts of the model's headers a unit parses."""

import re
import subprocess
from pathlib import Path

import pytest

from opreg.files.cpp.lexer import Source
from opreg.hostmodel import MODEL_INCLUDE
from opreg.hostmodel.optional_parts import unused_parts

ROOT = Path(__file__).parents[2]
OF_THE_950 = ("ASCEND950", "REGISTERS")
PARTS = ("LIBRARY", "STD", "EXTRAS", "INTERNALS", "INTRINSICS", *OF_THE_950)
# Each is of no use without a name that does bring in its part.
DEPENDENT = {"MakeLayout", "Async", "GetSpr", "ClearSpr"}


def parsed(text, options=()):
    unused = unused_parts([Source(text, "a.asc")], options)
    return [part for part in PARTS if f"OPREG_WITHOUT_{part}" not in unused]


@pytest.mark.parametrize(
    ("text", "options", "parts"),
    [
        ("DataCopyPad(a, b, DataCopyPadParams()); TransDataTo5HD(); SoftmaxFlashV2(); RowLayout l;", [], []),
        ("Std::min(a, b); std::max(a, b); SetDeqScale(half(1));", [], []),
        ("PadParams params;", [], ["LIBRARY"]),
        ("NORM(y, x);", ["-D", "NORM=DeepNorm"], ["LIBRARY"]),
        ("Std::tuple<int> t; pipe.InitSpmBuffer(w, 32);", [], ["STD", "EXTRAS"]),
        ("using namespace AscendC::Std; n = min(a, b);", [], ["STD", "EXTRAS"]),
        ("SetDeqScale(0.5f, 1, true);", [], ["EXTRAS"]),
        ("aclrtStreamWaitEvent(s, e); FixpipeParamsV220 p; __builtin_clz(n); float vmax;", [], []),
        ("Adds<T, false>(a); Muls<T>(a, b); AIV_SYNC_AIC_FLAG;", [], []),
        ("Adds<T, T, false>(a);", [], ["INTERNALS"]),
        ("WaitEvent(1); vmax(a, b, c, 1, 1, 1, 1, 8, 8, 8);", [], ["INTERNALS", "INTRINSICS"]),
        ("", ["-include", "other.h"], list(PARTS)),
        ("#include HEADER\n", [], list(PARTS)),
    ],
)
def test_a_unit_parses_only_the_parts_that_it_names(text, options, parts):
    assert parsed(text, options) == parts


def test_generated_kernels_parse_none_but_the_registers_of_a_chain():
    headers = list(ROOT.glob("plugins/ascendc/*/include/**/*.h"))
    assert headers
    assert {path.name: parts for path in headers if (parts := parsed(path.read_text()))} == {
        "chains.h": ["REGISTERS"]
    }


def declared(without, arch):
    """The functions, types and constants that the headers put straight into the namespace AscendC."""
    flags = [
        f"-D__NPU_ARCH__={arch}",
        "-DOPREG_CORE_TYPE=2",
        *(f"-DOPREG_WITHOUT_{part}" for part in without),
    ]
    text = subprocess.check_output(
        ["g++", "-std=c++17", "-E", "-P", f"-I{MODEL_INCLUDE}", *flags, "-xc++", "-"],
        input='#include "kernel_operator.h"\n#include "tiling/tiling_api.h"\n',
        text=True,
    )
    names, scopes, before = set(), [], ""
    for token, follows in re.findall(r"(\w+|[{}()])(?=\s*(.?))", text):
        named = follows == "(" or before in ("struct", "class", "using") or (token.isupper() and "_" in token)
        if token in "{(":
            scopes.append(before)
        elif token in "})":
            scopes.pop()
        elif scopes == ["AscendC"] and named:
            names.add(token)
        before = token
    return names


@pytest.mark.parametrize("part", PARTS)
def test_each_name_brings_in_its_part(part):
    arch = 3510 if part in OF_THE_950 else 2201
    names = declared(set(PARTS) - {part}, arch) - declared(PARTS, arch) - DEPENDENT
    assert names
    wanted = {"LIBRARY", "STD"} if part == "LIBRARY" else {part}  # the one includes the other
    assert [name for name in sorted(names) if wanted.isdisjoint(parsed(f"AscendC::{name} x"))] == []


@pytest.mark.parametrize(("part", "header"), [("INTERNALS", "internals.h"), ("INTRINSICS", "intrinsics.h")])
def test_each_built_in_brings_in_its_part(part, header):
    def built_ins(name):
        flags = ["-D__NPU_ARCH__=2201", "-DOPREG_CORE_TYPE=2", f"-I{MODEL_INCLUDE}"]
        text = subprocess.check_output(
            ["g++", "-std=c++17", "-E", "-P", *flags, MODEL_INCLUDE / name], text=True
        )
        return set(re.findall(r"inline \w+ ([a-z]\w+)\(", text))

    names = built_ins(f"parts/{header}") - built_ins("model/system.h") - built_ins("model/sync.h")
    assert names
    assert [name for name in sorted(names) if part not in parsed(f"{name}(x)")] == []
