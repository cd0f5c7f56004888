"""The standard cases pass on both architectures, and fail for a kernel with one mistake."""

import shutil

import pytest

from opreg_plugins.ascendc.attention import INCLUDES

MUTATED = """
    from pathlib import Path

    import opreg
    from opreg_plugins.ascendc import attention

    attention.INCLUDES = (Path("mutant"), *attention.INCLUDES[1:])
    opreg.build()
"""
CAUSAL = "kind: attention\ncausal: true"
GRADIENT = "kind: attention_backward\ncausal: true"
ALIBI = "kind: attention\nformula: score = score + (kv_index - q_index) / 256"
PAGED = "kind: paged_attention"


def write(project, keys, dtype, head_size):
    text = f"backend: ascendc\n{keys}\ndtypes: [{dtype}]\nhead_sizes: [{head_size}]\n"
    project.write("registry/mine.yaml", text)


def statuses(project):
    return {row["status"] for row in project.results()}


def test_the_standard_cases_pass(built):
    built.project.scons("precision", "strict=1", "op=causal,paged", "target=host")
    assert statuses(built.project) == {"passed"}
    assert {row["operator"] for row in built.project.results()} == {"causal", "causal_backward", "paged"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "dtype", "head_size", "soc"),
    [
        ("kind: attention\nbackward: auto", "float16", 256, "Ascend950PR_9599"),
        (PAGED, "float32", 80, "Ascend950PR_9599"),
        (GRADIENT, "float32", 256, "Ascend910B3"),
    ],
)
def test_other_sizes_and_socs_pass(project, keys, dtype, head_size, soc):
    write(project, f"{keys}\ngenerate: 8", dtype, head_size)
    project.scons("precision", "strict=1", "target=host", f"soc={soc}")
    assert statuses(project) == {"passed"}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("keys", "header", "right", "wrong"),
    [
        # The mask shows one key too many.
        slow(CAUSAL, "scores.h", "tiling_.qLen - 1 - step.QueryOf", "tiling_.qLen - 2 - step.QueryOf"),
        # The totals are not rescaled to a new peak.
        slow(CAUSAL, "forward.h", "calls_.template Apply<Operation::MUL>(totals,", "[](auto...) {}(totals,"),
        # Nor are those of a split.
        slow(PAGED, "merge.h", "calls.template Apply<Operation::MUL>(own,", "[](auto...) {}(own,"),
        # A formula's keys are numbered from the start of their step.
        slow(ALIBI, "formula.h", "static_cast<int32_t>(slab.step.key)", "0"),
        # The last block of the cache is taken to be one further.
        slow(PAGED, "steps.h", "block < tiling_.blocks", "block <= tiling_.blocks"),
    ],
)
def test_a_mistake_fails_in_the_coarsest_type(project, keys, header, right, wrong):
    shutil.copytree(INCLUDES[0], project.root / "mutant")
    file = project.root / "mutant/opreg/attention" / header
    assert file.read_text().count(right) == 1
    file.write_text(file.read_text().replace(right, wrong))
    project.write("SConstruct", MUTATED)
    write(project, keys, "bfloat16", 64)
    project.scons("precision", "target=host", fails=True)
    assert any(row["status"] == "failed" and row["evidence"] == "host" for row in project.results())
