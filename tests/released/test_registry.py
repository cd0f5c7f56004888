"""The registry files in keys/, which together use every key and kind of the four backends."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

FILES = sorted((Path(__file__).parent / "keys/registry").glob("*.y*ml"))
COMPILED = {file.stem for file in FILES} - {"tl_formula", "tl_kernel", "tl_matmul"}


@pytest.fixture(scope="module")
def keys(released_project):
    project = released_project("keys")
    project.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads cost each process CPU time
    return project


def test_every_file_is_valid_and_listed(keys):
    keys.opreg("check", "target=host")
    assert {file.stem for file in FILES} <= set(keys.opreg("list").stdout.split())


def test_the_published_schema_takes_them(keys):
    validator = jsonschema.Draft202012Validator(json.loads(keys.opreg("schema").stdout))
    assert not validator.is_valid({"backend": "ascendc", "formula": 1})
    for file in FILES:
        if file.name != "saved.yml":  # PyYAML reads its 1e-3 as text
            validator.validate(yaml.safe_load(file.read_bytes()))


def test_every_operator_is_generated_and_has_a_design(keys):
    keys.scons("compile_commands", "design", "target=host")
    commands = json.loads((keys.root / "build/compile_commands.json").read_text())
    sources = [Path(each["directory"], each["file"]) for each in commands]
    assert {part for source in sources if source.is_file() for part in source.parts} >= COMPILED
    for file in FILES:
        assert (keys.root / f"build/design/{file.stem}.md").read_text()


def test_variants_keep_their_names(keys):
    plan = json.loads(keys.opreg("explain", "common", "--json", "target=host", "soc=Ascend950PR_9599").stdout)
    dtypes, profiles = ("float16", "bfloat16", "float32"), ("_small", "_big_chip", "")
    assert {each["name"] for each in plan["variants"]} == {f"common_{d}{p}" for d in dtypes for p in profiles}


def test_a_copy_of_the_stock_impl_runs_on_data_in_files(keys):
    keys.scons("build", "op=reduce_scatter", "target=host")
    for command in ("data", "run", "verify"):
        argv = [sys.executable, "-m", "opreg_plugins.apace", command, "reduce_scatter", "files"]
        subprocess.run([*argv, "case=small", "target=host"], cwd=keys.root, env=keys.environ, check=True)
    assert (keys.root / "files/output/1/npu_out.bin").stat().st_size == 16 * 32 * 2
