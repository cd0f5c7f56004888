"""What is generated, and what is refused, without compiling anything."""

import os
import subprocess
from pathlib import Path

import pytest
from formula.formulas import block
from plugins.ascendc.formula.running import plan

from opreg.errors import UserError
from opreg.planning.abi import ABI_INCLUDE
from opreg_plugins.ascendc.formula import INCLUDE

HERE = Path(__file__).parent
ACOSH_SHORT = "formula: y = ln(x + sqrt(x*x - 1))\n"


def facts_of(root, text, **settings):
    (facts,) = plan(root, "op", f"dtypes: float32\n{text}", **settings).facts.values()
    return facts


def refusal(root, text, **settings):
    with pytest.raises(UserError) as caught:
        plan(root, "op", text, **settings)
    return str(caught.value)


def tile(length):
    return f"profiles:\n  big: {{tile_length: {length}}}\n"


def test_the_short_acosh_takes_five_calls_and_no_temporary_in_float32(tmp_path):
    facts = plan(tmp_path, "op", ACOSH_SHORT).facts
    assert facts["op_float32"]["calls"] == ["Mul", "Adds", "Sqrt", "Add", "Ln"]
    assert facts["op_float16"]["calls"] == ["Cast", "Mul", "Adds", "Sqrt", "Add", "Ln", "Cast"]
    assert [each["buffer_coefficient"] for each in facts.values()] == [16, 16]
    assert [each["tile_length"] for each in facts.values()] == [12032, 12160]


def test_add_needs_no_temporary_and_stays_in_float16(tmp_path):
    facts = plan(tmp_path, "add").facts
    assert [each["buffer_coefficient"] for each in facts.values()] == [12, 20, 24]
    assert facts["add_float16"]["calls"] == ["Add"]


def test_temporaries_are_reused_once_dead(tmp_path):
    facts = facts_of(tmp_path, "formula: y = " + " + ".join(f"exp(x * {n})" for n in range(2, 40)))
    assert [buffer["name"] for buffer in facts["buffers"]] == ["inQueue", "outQueue", "tmp1"]


def test_a_bool_attr_costs_no_call(tmp_path):
    facts = facts_of(tmp_path, "attrs: {fast: true}\nformula: y = where(fast, relu(x), exp(x))")
    assert (facts["calls"], facts["buffer_coefficient"]) == (["Relu", "Exp"], 16)


@pytest.mark.parametrize(
    ("formula", "name", "size"), [("erf(x)", "scratch1", 12 * 1024), ("where(x > 1, x, 0)", "reserved", 8192)]
)
def test_hidden_scratch_space_is_counted(tmp_path, formula, name, size):
    facts = facts_of(tmp_path, f"{tile(1024)}formula: y = {formula}")
    assert {buffer["name"]: buffer["bytes"] for buffer in facts["buffers"]}[name] == size


def test_a_tile_too_large_for_one_soc_fits_another(tmp_path):
    text = f"{tile(14336)}formula: y = x + 1\n"
    message = refusal(tmp_path, f"dtypes: float32\n{text}", soc="Ascend910B3")
    assert message.startswith(
        'registry/op.yaml:4:22: profile "big" does not fit UB on Ascend910B3, in float32'
    )
    assert "need 229,376 bytes; UB holds 196,608\n  the largest tile_length that fits is 12,288" in message
    assert facts_of(tmp_path, text, soc="Ascend950PR_9599")["tile_length"] == 14336
    assert facts_of(tmp_path, text.replace("14336", "12288"))["tile_length"] == 12288


def test_the_refusal_lists_every_buffer(tmp_path):
    assert refusal(tmp_path, f"dtypes: float16\n{tile(12800)}{ACOSH_SHORT}").splitlines()[1:] == [
        "  inQueue    2 x  25,600 =  51,200 bytes  loads of x",
        "  outQueue   2 x  25,600 =  51,200 bytes  stores of y",
        "  tmp1       1 x  51,200 =  51,200 bytes  temporary",
        "  tmp2       1 x  51,200 =  51,200 bytes  temporary",
        "  small      1 x     256 =     256 bytes  constants, and gaps that keep banks apart",
        "  tiles of 12,800 need 205,056 bytes; UB holds 196,608",
        "  the largest tile_length that fits is 12,032",
    ]


def test_a_tile_that_fits_but_for_the_gaps_between_banks_is_shortened(tmp_path):
    assert facts_of(tmp_path, f"{tile(8192)}formula: y = x + z")["tile_length"] == 8064


def test_the_two_sources_of_a_call_start_in_different_banks(tmp_path):
    made = plan(tmp_path, "op", "dtypes: float32\nformula: y = x + z")
    (source,) = [text for path, text in made.files.items() if path.endswith(".asc")]
    assert "xIn = formula::View<float>(in, 0)" in source
    assert "zIn = formula::View<float>(in, 4 * LENGTH + 256)" in source
    assert made.facts["op_float32"]["tile_length"] * 4 % 512 == 0


@pytest.mark.parametrize(
    ("dtype", "formula", "calls"),
    [
        ("float32", "y = x * sigmoid(x)", "Muls Exp Adds Div"),
        ("float32", "y = exp(x - amax(x))", "BlockReduceMax WholeReduceMax Max Brcb Sub Exp"),
        ("float32", "y = x / sum(x)", "BlockReduceSum WholeReduceSum Add Brcb Div"),
        (
            "float32",
            "y = softmax(x)",
            "BlockReduceMax WholeReduceMax Max Brcb Sub Exp BlockReduceSum WholeReduceSum Add Div Brcb Mul",
        ),
        ("float32", "y = exp(exp(x) * x + 2)", "Exp FusedMulAdd Exp"),
        ("float32", "y = exp(exp(x) + x * 3)", "Exp Axpy Exp"),
        ("float32", "y = exp(exp(x) + x * x)", "Exp MulAddDst Exp"),
        ("float16", "y = x * z", "Mul"),
        ("float16", "y = x * z * z", "Cast Cast Mul Mul Cast"),
        ("float16", "y = x * 0.1", "Cast Muls Cast"),
        ("float16", "y = sin(x)", "Cast Muls Add Sin Cast"),
    ],
)
def test_the_calls_that_the_passes_leave(tmp_path, dtype, formula, calls):
    (facts,) = plan(tmp_path, "op", f"dtypes: {dtype}\nformula: {formula}").facts.values()
    assert facts["calls"] == calls.split()


def test_int32_needs_no_scalar_loop(tmp_path):
    (facts,) = plan(
        tmp_path, "op", "dtypes: int32\nformula: y = a // b + a % b + (a << b) + (a >> b)"
    ).facts.values()
    assert "GetValue" not in facts["calls"]


def test_a_tile_must_fill_whole_blocks(tmp_path):
    assert "use a multiple of 16, such as 992 or 1,008" in refusal(tmp_path, tile(1000) + ACOSH_SHORT)


def test_a_formula_with_too_many_live_values_is_refused(tmp_path):
    names = [f"t{n}" for n in range(190)]
    lines = [f"t{n} = x + {n}" for n in range(190)]
    chains = [f"{total} {op}= {name}" for total, op in ("a+", "b*") for name in names]
    text = block("\n".join([*lines, "a = x", "b = x", *chains, "y = where(a > b, a, b)"]))
    assert "the formula keeps too many values alive to fit UB" in refusal(tmp_path, text)


@pytest.mark.parametrize(
    ("dtype", "soc", "reason"),
    [
        ("bfloat16", "Ascend310P3", "Ascend310P3 has no bfloat16"),
        ("e4m3", "Ascend910B3", "Ascend910B3 has no e4m3: it needs an Ascend950"),
        ("uint64", "Ascend910B3", "Ascend C cannot cast uint64"),
    ],
)
def test_a_type_that_the_soc_lacks_is_refused_with_the_reason(tmp_path, dtype, soc, reason):
    assert reason in refusal(tmp_path, f"dtypes: {dtype}\nformula: y = x + 1", soc=soc)


def test_beside_a_variant_that_builds_it_is_a_stated_skip(tmp_path):
    made = plan(tmp_path, "op", "dtypes: [e5m2, float32]\nformula: y = x + 1", soc="Ascend910B3")
    assert made.skipped == {"op_e5m2": "Ascend910B3 has no e5m2: it needs an Ascend950"}


@pytest.mark.parametrize("variant", ["silu_bfloat16", "rms_norm_float16"])
def test_golden_sources(tmp_path, variant):
    """UPDATE_GOLDEN=1 rewrites them."""
    files = plan(tmp_path, variant.rpartition("_")[0], soc="Ascend910B3").files
    (text,) = [text for path, text in files.items() if path.endswith(f"{variant}.asc")]
    golden = HERE / "golden" / f"{variant}.asc"
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(text)
    assert text == golden.read_text()


def test_tilings_cover_every_element_once_even_beyond_32_bits(tmp_path):
    program = tmp_path / "tilings"
    flags = ["-std=c++17", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    subprocess.run(
        ["g++", *flags, f"-I{INCLUDE}", f"-I{ABI_INCLUDE}", HERE / "tilings.cpp", "-o", program],
        check=True,
    )
    done = subprocess.run([program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "4003 tilings\n"), done.stderr


def test_generated_code_keeps_the_formulas_names_and_assignments(tmp_path):
    lines = ["limit = 20", "count = min(x, limit)  # clipped", "平方 = count * count", "rate = exp(alpha)"]
    formula = "\n".join([*lines, "y = exp2(平方) * rate"])
    made = plan(tmp_path, "op", f"dtypes: float32\nattrs: {{alpha: 2}}\n{block(formula)}")
    (source,) = [text for path, text in made.files.items() if path.endswith(".asc")]
    assert made.facts["op_float32"]["call_sequence"]["parts"]["FlatKernel::Compute"][:6] == [
        "const auto count2 = xIn;",
        "// count = min(x, limit)",
        "AscendC::Mins(count2, xIn, K_LIMIT, count);",
        "// 平方 = count * count",
        "AscendC::Mul(xIn, count2, count2, count);",
        "// y = exp2(平方) * rate",
    ]
    for text in ("constexpr float K_LIMIT = 20.0f;", "K_LN_2 = 0.6931472f;", "tiling_.scalars.rate"):
        assert text in source


def test_an_attr_named_count_is_not_the_tiles_count(tmp_path):
    made = plan(tmp_path, "op", "dtypes: float32\nattrs: {count: 2}\nformula: y = x / (sum(x) + count)")
    (source,) = [text for path, text in made.files.items() if path.endswith(".asc")]
    (stage,) = [each for each in source.split("inline void ") if each.startswith("Prepare2")]
    assert "scalars.count" in stage
    assert "uint32_t count" not in stage


def test_a_profile_keeps_streamed_tensors_out_of_l2(tmp_path):
    text = "dtypes: float32\nformula: y = x + other\nprofiles:\n  large: {bypass_l2: [other]}\n"
    (source,) = [text for path, text in plan(tmp_path, "op", text).files.items() if path.endswith(".asc")]
    hints = [line.strip() for line in source.splitlines() if "SetL2CacheHint" in line]
    assert hints == ["otherSrc_.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);"]
    message = refusal(tmp_path, text.replace("[other]", "[x, othr]"))
    assert message.startswith('registry/op.yaml:5:26: there is no tensor "othr"\n  did you mean "other"')
