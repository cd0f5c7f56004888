"""The standard cases pass on both architectures, and fail for a kernel with one mistake."""

import re
import shutil

import pytest

from opreg.errors import UserError
from opreg.runtime.library import DeviceTensor, Library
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


def test_a_c_caller_is_told_the_sizes_too(built):
    shapes = {"query": (1, 9, 3, 64), "key": (1, 2, 3, 64), "value": (1, 2, 3, 64), "out": (1, 9, 3, 64)}
    tensors = {name: DeviceTensor("float32", shape) for name, shape in shapes.items()}
    with pytest.raises(UserError, match="query heads; here kv_heads = 2, heads = 9"):
        Library(built.launcher("causal").manifest).choose(tensors, {"scale": 0.0})


def test_the_standard_cases_pass(built):
    """The slow tests take the other kinds through theirs."""
    built.project.scons("precision", "strict=1", "op=paged", "target=host")
    assert statuses(built.project) == {"passed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "dtype", "head_size", "soc"),
    [
        (f"{ALIBI}\nbackward: auto", "float16", 256, "Ascend950PR_9599"),
        (PAGED, "float32", 80, "Ascend950PR_9599"),
        (GRADIENT, "float32", 256, "Ascend910B3"),
    ],
)
def test_other_sizes_and_socs_pass(project, keys, dtype, head_size, soc):
    write(project, f"{keys}\ngenerate: 8", dtype, head_size)
    run = project.scons("precision", "strict=1", "target=host", f"soc={soc}", "cxxflags=-Wall -Wextra")
    assert statuses(project) == {"passed"}
    # Headers are compiled alone elsewhere, which says nothing of their templates.
    assert re.findall(r"(?:attention/\w+\.h|\.asc):\d+:\d+: warning: .*", run.output) == []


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
        # The gradient of the weights is not centred.
        slow(GRADIENT, "backward.h", "calls_.template Apply<Operation::SUB>(grads,", "[](auto...) {}(grads,"),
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
