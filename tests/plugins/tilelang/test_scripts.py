"""Generated files stand alone: they are clean, and their own tests pass on the interpreter."""

import json
import subprocess
import sys

import pytest
from plugins.tilelang.operators import GENERATED, Interpreted, plan, registry_text
from plugins.tilelang.test_random import TYPES, on_rows
from plugins.tilelang.with_axes import TEXTS as WITH_AXES

TEXTS = {
    name: registry_text(name) for name in (*GENERATED, "swiglu", "rotary_embedding", "dynamic_quant", "add")
}
TEXTS["tuned"] = (
    "inputs: {x: {shape: [rows, cols]}}\nattrs: {by: 2}\nformula: y = by * x / sum(abs(x))\nautotune: true"
)
TEXTS |= {name: text + "dtypes: [float16]" for name, text in WITH_AXES.items()}
# These take long to interpret at a script's own sizes, and are only linted.
LINTED = WITH_AXES.keys() - {"batched", "from_a_vector", "embedding", "kv_cache_write", "norm_of_each_head"}
TEXTS["whole"] = on_rows(1, TYPES[2])[0]

# One process imports torch once, and runs each script as the command does.
RUN_ALL = """
import json, sys
from opreg_plugins.tilelang.__main__ import main
for words in json.loads(sys.argv[1]):
    sys.argv = ["", "--strict", "--soc", "Ascend950PR_9599", *words]
    assert main() == 0
"""


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """By operator. For the 950, so that both dialects are there."""
    root = tmp_path_factory.mktemp("scripts")
    return {
        name: Interpreted(
            root, text, name, soc="Ascend950PR_9599", dtype=("float16*",) * (name != "whole")
        ).scripts
        for name, text in TEXTS.items()
    }


def command(*words):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("words", ["check", "format --diff", "format --diff --line-length 140"])
def test_ruff_has_nothing_to_say(scripts, words):
    done = command(
        "-m",
        "ruff",
        *words.split(),
        "--isolated",
        "--no-cache",
        *(s for each in scripts.values() for s in each),
    )
    assert done.returncode == 0, done.stdout[:3000]


def test_each_passes_its_own_four_classes_of_case(scripts):
    pytest.importorskip("torch")
    own = {name: [path for path in paths if "mainline" not in path.parts] for name, paths in scripts.items()}
    runs = [[str(path)] for name, paths in own.items() if name not in LINTED for path in paths]
    extra = [
        [str(own["tuned"][0]), "--autotune", "--rows", "9"],
        [str(own["gemm_tl"][1]), "--autotune", "--m", "40", "--n", "70"],
    ]
    done = command("-c", RUN_ALL, json.dumps(runs + extra))
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.endswith("Test passed: m=40, k=128, n=70 (custom)\nTest Passed!\n")
    for label in ("aligned", "one axis padded", "every axis padded", "many blocks"):
        assert done.stdout.count(f"({label})") == len(runs)


def test_the_command_reports_a_fault_and_what_it_lacks_without_a_traceback(tmp_path):
    (tmp_path / "a.py").write_text("import tilelang.language as T\n\nT.tile.wholereducesum\n")
    (tmp_path / "b.py").write_text("import tilelang.carver\n")
    expected = {
        "a.py": "a.py:3:1: the interpreter has no T.tile.wholereducesum",
        "b.py": "b.py:1:1: No module named",
        "c.py": "there is no file",
    }
    for name, message in expected.items():
        done = command("-m", "opreg_plugins.tilelang", tmp_path / name)
        assert done.returncode == 1
        assert message in done.stderr
        assert "Traceback" not in done.stderr


def test_a_domain_may_name_an_attr_that_starts_like_inf(tmp_path):
    made = plan(tmp_path, "inputs: {x: {domain: [0, inflation]}}\nattrs: {inflation: 2}\nformula: y = x")
    scripts = [text for path, text in made.files.items() if path.endswith(".py")]
    assert scripts
    assert all(", 0, inflation, torch." in script for script in scripts)
