"""Which kernel a file gets, and each family's rules. Running them takes CATLASS's own headers."""

import os
import re
from pathlib import Path

import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg_plugins.catlass.records import catalogue

REPOSITORY = Path(__file__).parents[3]
EXAMPLES = sorted(REPOSITORY.glob("examples/catlass/registry/*.yaml"))
MATMUL = "kind: matmul\n"
GEMV = f"{MATMUL}dtypes: [float32]\n"
SCALES = "inputs: {w: {shape: [groups, n], dtype: float32}, t: {shape: [m, 1], dtype: float32}}\n"
DEQUANT = f"kind: grouped_matmul\n{SCALES}dtypes: [{{a: int8, c: float16}}]\n"


@pytest.fixture(scope="module")
def plan(make_project):
    """Plans a file against a folder that passes for CATLASS, as nothing is compiled."""
    scratch = make_project({"lib/include/catlass/catlass.hpp": "", "clang++": "#!/bin/sh\n"})
    clang = scratch.root / "clang++"
    clang.chmod(0o755)
    project = Project(Settings(scratch.root, os.environ, op=("mm",), catlass="lib", cxx=str(clang)))

    def plan(text):
        scratch.write("registry/mm.yaml", text if "backend:" in text else f"backend: catlass\n{text}")
        return project.plans()[0]

    return plan


def facts(plan):
    (only,) = plan.facts.values()
    return only


def kernel(plan):
    return next(each["type"] for each in facts(plan)["components"] if each["slot"] == "kernel")


def source(plan):
    (text,) = (text for path, text in plan.files.items() if path.endswith(".asc"))
    return text


def profile(keys):
    return f"profiles: {{p: {{{keys}}}}}\n"


def test_the_examples_cover_every_family_and_the_manual_names_their_kernels(plan):
    manual = (REPOSITORY / "docs/catlass.md").read_text()
    used = set()
    for file in EXAMPLES:
        result = plan(file.read_text())
        assert result.warnings == ()
        sample = re.match(r"# Sample (\d+)", file.read_text())[1]
        assert re.search(rf"^\| {sample} \| `{kernel(result)}` \|.*{file.name}", manual, re.MULTILINE)
        used.add(kernel(result))
    assert used == {name for name, record in catalogue().kernels.items() if not record.standin}


def test_a_family_that_the_stand_in_lacks_is_a_stated_skip(project):
    profiles = "profiles: {p: {when: k > 999, family: SplitkMatmul}, q: {}}"
    project.write("registry/mm.yaml", f"backend: catlass\n{MATMUL}{profiles}")
    (result,) = Project(Settings(project.root, project.environ)).plans()
    assert list(result.facts) == ["mm_float16_q"]
    assert "stand-in for CATLASS has no SplitkMatmul" in result.skipped["mm_float16_p"]
    assert "catlass=" in result.skipped["mm_float16_p"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MATMUL + profile("l1_stages: 2"), "BasicMatmul"),
        (MATMUL + profile("l0c_stages: 1"), "BasicMatmulTla"),
        (MATMUL + profile("dispatch: MmadAtlasA2Pingpong"), "BasicMatmul"),
        (MATMUL + profile("dispatch: MmadAtlasA2Streamk"), "StreamkMatmul"),
        (MATMUL + profile("pad_b: NO_PADDING"), "OptimizedMatmul"),
        ("kind: quant_matmul\n" + profile("hf32: false"), "QuantMatmulFullLoadATla"),
        (f"{MATMUL}formula: c = product", "BasicMatmul"),
        (f"{MATMUL}formula: c = relu(product)", "MatmulActivation"),
        (f"{MATMUL}bias: true\nformula: c = bias + product", "MatmulBias"),
        (f"{MATMUL}formula: |\n  h = silu(product)\n  c = h", "MatmulActivation"),
        (f"{DEQUANT}formula: c = t * (w * product)", "GroupedMatmulSliceMPerTokenDequantMultiStageWorkspace"),
    ],
)
def test_a_file_gets_the_first_family_that_computes_it(plan, text, expected):
    assert kernel(plan(text)) == expected


def test_operands_keep_their_roles_under_any_names(plan):
    text = source(plan(f"{DEQUANT}formula: c = t * product * w"))
    for line in ("ptrScale = args.w.Data()", "ptrPerTokenScale = args.t.Data()", "ptrD = args.c.Data()"):
        assert line in text
    keys = "inputs: {old: {shape: [m, n]}}\nattrs: {alpha: {type: float}, beta: {type: float}}\n"
    text = source(plan(f"{GEMV}{keys}formula: c = old * alpha + product * beta"))
    assert "ptrX = args.old.Data()" in text
    assert "static_cast<float>(args.beta), static_cast<float>(args.alpha), 1}" in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{MATMUL}formula: c = gelu(product)", "3:10: CATLASS has no epilogue for this formula"),
        (f"{MATMUL}formula: c = product + product", "c = gelu_tanh(product)"),
        (f"{MATMUL}bias: true\nformula: c = relu(product + bias)", "no epilogue for this formula"),
        (f"{MATMUL}inputs: {{x: {{shape: [m, 1]}}}}\nformula: c = product + x", "no epilogue"),
        (f"{MATMUL}inputs: {{x: {{shape: [m, n]}}}}\nformula: c = product - x", "no epilogue"),
        (
            f"{MATMUL}formula: |\n  c = relu(product)\n  e = product * 2\noutputs: {{c: {{}}, e: {{}}}}",
            "no epilogue",
        ),
        (f"{DEQUANT}formula: c = product * w * t * t", "no epilogue"),
        ("kind: w8a16_matmul\nattrs: {scale: {type: str}}", "3:23: w8a16_matmul sets the type of scale"),
        (GEMV + profile("family: KernelGemvAiv, l1_tile: [32, 32, 512]"), "counts as 16"),
        (f"{MATMUL}dtypes: [bfloat16]\n" + profile("pad_a: PADDING_NZ"), "takes only a float16 a"),
        (MATMUL + profile("pad_b: PADDING_NZ"), "b that is transposed"),
        ("kind: batched_matmul\nformula: c = relu(product)", "batched_matmul takes no formula"),
        ("kind: grouped_matmul\nbias: true", "3:7: CATLASS has no grouped_matmul with a bias"),
        ("kind: grouped_matmul\ntranspose_a: true", "3:14: grouped_matmul cannot transpose a"),
        ("kind: grouped_matmul\ndtypes: [{a: float16, group_list: int32}]", "does not take"),
        ("kind: w8a16_matmul\ndtypes: [bfloat16]", "W8A16Matmul does not take bfloat16, int8, bfloat16"),
        (f"{MATMUL}formula: c = silu(product)\ndtypes: [bfloat16]", "MatmulActivation does not take"),
        (
            MATMUL + profile("family: SplitKMatmul"),
            '3:24: unknown family "SplitKMatmul"',
        ),
        (MATMUL + profile("family: MatmulBias"), "MatmulBias does not compute this operator"),
        (MATMUL + profile("family: SplitkMatmul, dispatch: MmadPingpong"), "or use MmadAtlasA2Pingpong"),
        (MATMUL + profile("family: SplitkMatmul, pad_a: PADDING_NZ"), "which SplitkMatmul does not take"),
        (
            f"{MATMUL}formula: c = silu(product)\n" + profile("ub_stages: 1"),
            "which MatmulActivation does not take",
        ),
        (
            f"{MATMUL}bias: true\n" + profile("l1_tile: [32, 512, 32], l0_tile: [32, 512, 32]"),
            "does not fit BT",
        ),
        (f"{MATMUL}bias: true\n" + profile("l1_tile: [256, 256, 256]"), "256 (N) x 4 bytes = 525,312 bytes"),
        (MATMUL + profile("family: MatmulFullLoadA, l1_tile: [16, 256, 512]"), "(half of L1, for A)"),
        (MATMUL + profile("family: SmallMatmul, stages: 3"), "x 3 stages"),
        ("kind: w8a16_matmul\n" + profile("l0_tile: [128, 256, 128]"), "does not fit L0B"),
        (GEMV + profile("family: KernelGemvAiv, l1_tile: [64, 16, 512]"), "65,536 bytes of A"),
        (GEMV + profile("family: KernelGemvAic, l0_tile: [32, 16, 512]"), "does not fit L0B"),
        (GEMV + profile("family: KernelGemvAic, l0_tile: [32, 16, 64]"), "at least 4,096"),
        (f"{GEMV}transpose_a: true\n" + profile("family: KernelGemvAic"), "row-major a"),
    ],
)
def test_refusals(plan, text, message):
    with pytest.raises(UserError, match=r"^registry/mm.yaml:\d+:\d+: ") as raised:
        plan(text)
    assert message in str(raised.value)


def test_a_call_that_a_kernel_would_get_wrong_is_refused(plan):
    result = plan(MATMUL + profile("family: SmallMatmul, l1_tile: [64, 32, 128]"))
    assert facts(result)["limits"] == ["k <= 128", "ceil_div(m, 64) * ceil_div(n, 32) <= cores"]
    assert 'Refuse("SmallMatmul needs k <= 128")' in source(result)
    assert 'needs m %% 8 == 0")' in source(plan(GEMV + profile("family: KernelGemvAiv")))


@pytest.mark.parametrize(
    ("text", "tensors"),
    [
        ("kind: batched_matmul\ntranspose_b: true", "a[batch, m, k] b[batch, n, k] c[batch, m, n]"),
        ("kind: grouped_matmul", "a[m, k] b[groups, k, n] group_list[groups] c[m, n]"),
        (f"{MATMUL}bias: true", "a[m, k] b[k, n] bias[n] c[m, n]"),
    ],
)
def test_signatures(plan, text, tensors):
    assert " ".join(f"{each.name}{each.shape}" for each in plan(text).operator.tensors) == tensors
