import os
import re

import pytest
from hypothesis import given, settings, strategies as st

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings

A2, A5 = "Ascend910B3", "Ascend950PR_9599"
FULL = "dispatch: MmadFullLoadA"


@pytest.fixture(scope="module")
def plan(make_project):
    scratch = make_project()
    projects = {soc: Project(Settings(scratch.root, os.environ, op=("mm",), soc=soc)) for soc in (A2, A5)}

    def plan(dtype, profile, soc=A2, extra=""):
        kind = "quant_matmul" if "FullLoad" in profile or "Preload" in profile else "matmul"
        keys = "".join(f"    {line.strip()}\n" for line in profile.split(";"))
        scratch.write(
            "registry/mm.yaml",
            f"backend: catlass\nkind: {kind}\ndtypes: [{dtype}]\nprofiles:\n  p:\n{keys}{extra}",
        )
        return projects[soc].plans()[0]

    return plan


def tiles(m, n, l1_k, l0_k):
    return f"l1_tile: [{m}, {n}, {l1_k}]; l0_tile: [{m}, {n}, {l0_k}]"


@pytest.mark.parametrize(
    ("dtype", "profile", "message"),
    [
        (
            "float16",
            tiles(64, 512, 128, 128),
            'mm.yaml:7:14: profile "p" does not fit L0B on Ascend910B3 in float16\n'
            "  128 (K) x 512 (N) x 2 bytes x 2 stages = 262,144 bytes (131,072 per stage); L0B holds 65,536\n"
            "  the nearest tile that fits is l1_tile: [64, 128, 128], l0_tile: [64, 128, 128]",
        ),
        ("float16", tiles(128, 256, 512, 64), "= 786,432 bytes; L1 holds 524,288"),
        ("float16", tiles(256, 64, 256, 128), "does not fit L0A"),
        ("float16", tiles(256, 256, 128, 64), "does not fit L0C"),
        (
            "float16",
            tiles(128, 256, 250, 64),
            "250 (K) is not a multiple of 16\n  the nearest tile that fits is l1_tile: [128, 256, 256]",
        ),
        ("int8", tiles(48, 64, 64, 64), "48 (M) is not a multiple of 32"),
        ("float16", tiles(64, 64, 32, 64), "longer in K"),
        ("float16", "l1_tile: [64, 64, 64]; l0_tile: [32, 64, 64]", "differ in M or N"),
        ("float16", "dispatch: MmadPingpong; hf32: true", "HF32 needs float32"),
        (
            "float16",
            "dispatch: MmadAtlasA2Pingpong; shuffle_k: true",
            "which MmadAtlasA2Pingpong does not take",
        ),
        ("float16", "dispatch: MmadAtlasA2PingPong2", 'did you mean "MmadAtlasA2Pingpong"?'),
        ("float16", "dispatch: MmadPingpong<true>", "not the template arguments of MmadPingpong"),
        ("float16", "ub_stages: 1", "BasicMatmul has no epilogue"),
        ("float16", "components: {scheduler: mine.hpp:Mine}", "operators/mm/mine.hpp does not exist"),
        ("int16", "unit_flag: false", "BasicMatmul does not take int16"),
        ("int8", f"{FULL}; {tiles(128, 256, 544, 128)}", "262,144 (half of L1, for A) x 1 stage + 544 (K)"),
        ("int8", f"{FULL}; l1a_stages: 2", "does not fit L1"),
        ("int8", f"{FULL}; {tiles(120, 256, 500, 100)}", "is not aligned"),
        ("int8", f"{FULL}; {tiles(64, 64, 64, 64)}; unit_flag: true; l0c_stages: 2", "needs one L0C stage"),
        ("int8", f"{FULL}; {tiles(32, 32, 32, 32)}; l0a_stages: 5; l0b_stages: 4", "8 events"),
        (
            "int8",
            f"{FULL}; epilogue_tile: [64, 256]",
            "the nearest tile that fits is epilogue_tile: [32, 256]",
        ),
        (
            "{scale: float16, a: int8, d: bfloat16}",
            FULL,
            "does not take int8, int8, float16, float16, bfloat16",
        ),
        ("{a: int8, d: float32}", "dispatch: MmadAtlasA2PreloadAsyncWithCallback", "does not take"),
    ],
)
def test_refusals(plan, dtype, profile, message):
    with pytest.raises(UserError) as raised:
        plan(dtype, profile)
    assert message in str(raised.value)


def test_int8_takes_twice_the_k_and_has_the_unit_flag_off(plan):
    result = plan("int8", tiles(128, 256, 512, 128))
    facts = result.facts["mm_int8_p"]
    assert facts["buffers"][0] == {"memory": "L1", "bytes": 393_216, "capacity": 524_288}
    assert (facts["parameters"], result.warnings) == ({"unit_flag": False}, ())
    assert "unit flag with int8" in str(plan("int8", "dispatch: Gemm::MmadAtlasA2Pingpong<true>").warnings[0])


def test_the_950_has_its_own_policy_and_sizes(plan):
    result = plan("float16", tiles(256, 256, 128, 32), A5)
    assert result.facts["mm_float16_p"]["components"][0]["type"] == "MmadPingpong"
    assert "-DCATLASS_ARCH=3510" in result.steps[0].argv
    with pytest.raises(UserError, match="cannot be built for Ascend950PR_9599"):
        plan("float16", "dispatch: MmadAtlasA2Pingpong", A5)


@pytest.mark.parametrize(
    ("sizes", "longest"),
    [((128, 256, 512, 128), 2048), ((128, 64, 128, 128), 2048), ((64, 64, 64, 64), 4096)],
)
def test_a_full_load_takes_only_a_k_that_fits_half_of_l1(plan, sizes, longest):
    assert plan("int8", f"{FULL}; {tiles(*sizes)}").facts["mm_int8_p"]["limits"] == [f"k <= {longest}"]


def test_a_kind_fixes_its_tensors(plan):
    with pytest.raises(UserError, match='matmul has no "bias" among its inputs'):
        plan("float16", "unit_flag: true", extra="inputs: {bias: {}}")


@settings(max_examples=20)
@given(
    st.sampled_from([("float16", ""), ("float32", ""), ("int8", f"{FULL}; ")]),
    st.tuples(*[st.integers(1, 1500)] * 4),
)
def test_the_nearest_tile_is_accepted(plan, choice, sizes):
    dtype, dispatch = choice
    try:
        plan(dtype, dispatch + tiles(*sizes))
    except UserError as error:
        l1, l0 = re.search(r"is (l1_tile: .*), (l0_tile: .*)", str(error)).groups()
        assert plan(dtype, f"{dispatch}{l1}; {l0}").warnings == ()


def test_catlass_is_found_or_named(project):
    project.write("registry/mm.yaml", "backend: catlass\nkind: matmul")

    def library(environ=(), **given):
        settings = Settings(project.root, {**os.environ, **dict(environ)}, **given)
        return Project(settings).plans()[0].facts["mm_float16"]["library"]

    assert "stand-in" in library()
    with pytest.raises(UserError, match="catlass= names nowhere, which is not CATLASS"):
        library(catlass="nowhere")
    project.write("lib/include/catlass/catlass.hpp", "")
    with pytest.raises(UserError, match="headers for the 950 need interfaces that the host model lacks"):
        library(catlass="lib", soc=A5, op=("mm",))
    clang = project.write("clang++", "#!/bin/sh\n")
    clang.chmod(0o755)
    assert (
        library(catlass="lib", cxx=str(clang))
        == library({"CATLASS_HOME": "lib/include"}, cxx=str(clang))
        == "CATLASS"
    )
