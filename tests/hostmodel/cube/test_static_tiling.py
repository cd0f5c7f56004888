"""GetMatmulApiTiling, evaluated by the compiler. The expected values are those of asc-devkit 0da921b9."""

import subprocess
from pathlib import Path

import opreg

INCLUDE = Path(opreg.__file__).parent / "hostmodel/include"
FIELDS = (
    "stepM",
    "stepN",
    "stepKa",
    "stepKb",
    "depthA1",
    "depthB1",
    "dbL0A",
    "dbL0B",
    "iterateOrder",
    "shareL1Size",
)

# The operands' type, which are transposed, the bounds, the base, whether there is a bias, and the FIELDS.
ROWS = [
    ("half", "", (256, 256, 256), (128, 128, 64), 1, (2, 2, 4, 4, 8, 8, 2, 2, 0, 264704)),
    ("half", "", (128, 2048, 512), (128, 256, 64), 1, (1, 1, 8, 2, 8, 4, 2, 2, 1, 265216)),
    ("half", "", (2048, 256, 512), (128, 256, 64), 1, (1, 1, 2, 8, 4, 8, 2, 2, 0, 330752)),
    ("half", "", (1024, 1024, 8192), (128, 256, 64), 1, (1, 1, 8, 1, 16, 2, 2, 2, 0, 330752)),
    ("half", "b", (1024, 1024, 8192), (128, 256, 64), 1, (1, 1, 1, 4, 2, 8, 2, 2, 0, 297984)),
    ("float", "", (512, 512, 1024), (128, 128, 128), 1, (1, 1, 2, 1, 4, 2, 1, 1, 0, 394752)),
    ("half", "", (900, 700, 310), (128, 256, 64), 0, (1, 3, 1, 5, 1, 15, 2, 2, 0, 514048)),
    ("half", "", (640, 1280, 512), (16, 16, 32), 1, (10, 5, 16, 16, 320, 160, 2, 2, 1, 492224)),
    ("half", "", (16, 16, 2048), (16, 16, 32), 0, (1, 1, 64, 32, 64, 64, 2, 2, 0, 131200)),
    ("int8_t", "a", (2014, 1103, 587), (64, 80, 64), 0, (1, 1, 5, 5, 10, 10, 2, 2, 0, 92800)),
    ("float", "a", (4000, 3000, 5000), (64, 64, 32), 1, (1, 1, 1, 1, 2, 2, 2, 2, 0, 33536)),
    ("float", "ab", (777, 2100, 3000), (96, 64, 48), 0, (1, 1, 1, 9, 2, 18, 2, 2, 0, 258560)),
    ("bfloat16_t", "b", (3000, 48, 1500), (256, 48, 64), 1, (1, 1, 1, 24, 2, 24, 2, 2, 0, 213568)),
    ("half", "", (0, 0, 0), (128, 256, 128), 1, (-1, -1, -1, -1, -1, -1, 2, 1, -1, -1)),
]

SOURCE = """
#include "matmul/static_tiling.h"
using namespace AscendC;

template <typename T, bool turnA, bool turnB>
constexpr MatmulApiStaticTiling Tiling(MatmulShapeParams shape, bool bias)
{
    using Sums = MatmulType<TPosition::GM, CubeFormat::ND, float>;
    return GetMatmulApiTiling<MatmulType<TPosition::GM, CubeFormat::ND, T, turnA>,
                              MatmulType<TPosition::GM, CubeFormat::ND, T, turnB>, Sums, Sums>(
        GetMMConfig<MatmulConfigMode::CONFIG_MDL>(shape, MatmulBiasParams{bias}));
}
"""


def compile_errors(rows):
    lines = [SOURCE]
    for index, (dtype, turned, bounds, base, bias, expected) in enumerate(rows):
        shape = ", ".join(map(str, (*bounds, *base)))
        types = f"{dtype}, {int('a' in turned)}, {int('b' in turned)}"
        lines.append(f"constexpr auto row{index} = Tiling<{types}>({{{shape}}}, {bias});")
        lines += [f"static_assert(row{index}.{f} == {v});" for f, v in zip(FIELDS, expected, strict=True)]
    argv = ["g++", "-std=c++17", "-fsyntax-only", f"-I{INCLUDE}", "-xc++", "-"]
    return subprocess.run(argv, input="\n".join(lines), text=True, capture_output=True, check=False).stderr


def test_every_field_folds_to_upstreams_value():
    assert compile_errors(ROWS) == ""


def test_a_wrong_value_would_show():
    *given, expected = ROWS[0]
    assert "static assertion failed" in compile_errors([(*given, (expected[0] + 1, *expected[1:]))])
