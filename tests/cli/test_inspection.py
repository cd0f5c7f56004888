"""The commands that build nothing."""

import json
from pathlib import Path

import jsonschema
import pytest

from opreg.cli import main
from opreg.files.strict_yaml import load_document

REPOSITORY = Path(__file__).parents[2]
SQUARE = "backend: ascendc\nformula: y = x * x\ndtypes: [fp16, fp32]\n"


@pytest.fixture
def opreg(project, monkeypatch, capsys):
    monkeypatch.chdir(project.root)
    project.write("registry/square.yaml", SQUARE)

    def opreg(*words):
        status = main(words)
        return status, *capsys.readouterr()

    return opreg


def test_list_shows_what_it_can_and_names_the_broken_file(opreg, project):
    project.write("registry/broken.yaml", "")
    status, out, err = opreg("list")
    assert out.splitlines()[1].split() == [
        "square",
        "ascendc",
        "formula",
        "2",
        "float16,",
        "float32",
        "default",
    ]
    assert (status, err.splitlines()[0]) == (2, "registry/broken.yaml:1:1: the file is empty")


def test_check_and_explain_write_nothing(opreg, project):
    assert opreg("check", "target=host")[:2] == (0, "square: valid, with 2 variant(s) for Ascend910B3\n")
    plan = json.loads(opreg("explain", "square", "--json", "dtype=float32", "target=host")[1])
    assert [(each["name"], each["calls"]) for each in plan["variants"]] == [("square_float32", ["Mul"])]
    assert [step["title"] for step in plan["steps"]] == [
        "compile square_float32",
        "compile square",
        "link square",
    ]
    assert "buffer coefficient: 16" in opreg("explain", "square", "dtype=float32", "target=host")[1]
    assert not (project.root / "build").exists()


def test_a_command_finds_the_project_from_a_subfolder(opreg, project, monkeypatch):
    monkeypatch.chdir(project.root / "registry")
    assert opreg("check", "square")[0] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["chekc"], 'did you mean "check"?'),
        (["check", "sqare"], 'did you mean "square"?'),
        (["list", "dtyp=x"], 'did you mean "dtype"?'),
    ],
)
def test_slips_get_the_nearest_name(opreg, words, message):
    status, _, err = opreg(*words)
    assert status == 2
    assert message in err


def undescribed(rule):
    if isinstance(rule, list):
        return [key for each in rule for key in undescribed(each)]
    if not isinstance(rule, dict):
        return []
    keys = {key: each for key, each in rule.get("properties", {}).items() if isinstance(each, dict)}
    inner = [
        *keys.values(),
        *(rule.get(k) for k in ("items", "additionalProperties", "anyOf", "oneOf", "allOf", "then")),
    ]
    return [key for key, each in keys.items() if not each.get("description")] + undescribed(inner)


def test_the_schema_describes_every_key_and_takes_files_as_they_are_typed(opreg):
    schema = json.loads(opreg("schema")[1])
    jsonschema.Draft202012Validator.check_schema(schema)
    assert undescribed(schema) == []
    validator = jsonschema.Draft202012Validator(schema)
    for file in REPOSITORY.glob("registry/*.yaml"):
        validator.validate(load_document(file.parent, file.name).data)
    assert validator.is_valid({"backend": "ascendc", "formula": "y = x", "dtypes": "fp16", "inputs": ["x"]})
    assert not validator.is_valid({"backend": "ascendc", "profiles": {"p": {"l1_tile": [1, 2, 3]}}})


def test_explain_gives_each_nested_map_its_own_lines(opreg, project):
    project.write("registry/static_matmul.yaml", (REPOSITORY / "registry/static_matmul.yaml").read_text())
    out = opreg("explain", "static_matmul", "dtype=float16", "profile=folded", "target=host")[1]
    assert "\n  matmuls:\n    mm:\n      mode: mdl\n      tiling: static\n" in out
    assert "\n      base: 128, 256, 64\n" in out
    assert "\n  dtypes: a=float16, b=float16, " in out
