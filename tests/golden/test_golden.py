"""The generated source of one operator for each backend and kind, compared byte for byte.

The operators are in project/, and their sources in expected/RUN/OPERATOR/. Each name there ends in `.txt`, so that
no formatter touches it. After a change that is meant to alter them, rewrite them and read the difference:

    REWRITE_GOLDEN=1 pytest tests/golden && git diff tests/golden
"""

import difflib
import functools
import os
import shutil
from importlib.resources import files
from pathlib import Path

import pytest

HERE = Path(__file__).parent

# The operators of each run. A run is named after its SoC, or after the CANN release whose layout fixture it uses.
RUNS = {
    "Ascend910B3": [
        *("flat", "rows", "direct", "op_host", "aclnn", "matmul", "product"),
        *("gather", "index_select", "scatter_add", "sort", "topk", "max_pool2d", "avg_pool2d"),
        *("attention", "attention_backward"),
        *("catlass_matmul", "catlass_quant_matmul"),
        *("tl_formula", "tl_matmul"),
    ],
    "Ascend950PR_9599": [
        *("flat", "matmul", "catlass_matmul", "tl_matmul"),
        *("all_gather_matmul", "all_to_all_matmul", "matmul_reduce_scatter", "matmul_all_to_all"),
    ],
    # A hand-written TileLang kernel has generated source only on a target of CANN's.
    "cann-8.5": ["tl_kernel"],
}

# One template makes every operator's dispatcher, so a few operators stand for all.
WITH_DISPATCHER = {"flat", "rows", "direct", "topk", "all_to_all_matmul"}


def read_tree(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def is_pinned(operator, name):
    if name in (f"{operator}_args.h", f"{operator}.cpp"):
        return operator in WITH_DISPATCHER
    return name != "manifest.json" and not name.startswith("standin/")


def without_machine_paths(text, root):
    folders = {"<project>": root, "<opreg_plugins>": files("opreg_plugins"), "<opreg>": files("opreg")}
    for placeholder, folder in folders.items():
        text = text.replace(os.fsencode(folder), placeholder.encode())
    return text


@pytest.fixture(scope="module")
def generate(make_project):
    """Gives the project after one run. `compile_commands` writes every source, and compiles none."""

    @functools.cache
    def generate_once(run):
        project = make_project(read_tree(HERE / "project"))
        words = ["compile_commands", f"op={','.join(RUNS[run])}"]
        if run.startswith("cann-"):
            project.opreg("verify", run.removeprefix("cann-"), *words, "soc=Ascend910B3")
        else:
            project.scons(*words, "target=host", f"soc={run}")
        return project

    return generate_once


def difference(expected, generated):
    lines = []
    for name in sorted(expected.keys() | generated.keys()):
        old = expected.get(name, b"").decode().splitlines(keepends=True)
        new = generated.get(name, b"").decode().splitlines(keepends=True)
        lines += difflib.unified_diff(old, new, f"expected/{name}", f"generated/{name}")
    return "".join(lines)


@pytest.mark.parametrize(("run", "operator"), [(run, name) for run, names in RUNS.items() for name in names])
def test_the_generated_source_is_the_golden_one(generate, run, operator):
    root = generate(run).root
    (folder,) = root.glob(f"build/*/Ascend*/{operator}")
    generated = {
        f"{name}.txt": without_machine_paths(text, root)
        for name, text in read_tree(folder).items()
        if is_pinned(operator, name)
    }
    assert generated

    golden = HERE / "expected" / run / operator
    if os.environ.get("REWRITE_GOLDEN") == "1":
        shutil.rmtree(golden, ignore_errors=True)
        for name, text in generated.items():
            (golden / name).parent.mkdir(parents=True, exist_ok=True)
            (golden / name).write_bytes(text)

    expected = read_tree(golden)
    if generated != expected:
        remedy = "If this change is meant, run: REWRITE_GOLDEN=1 pytest tests/golden"
        pytest.fail(f"{difference(expected, generated)}\n{remedy}", pytrace=False)
