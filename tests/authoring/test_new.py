import json
import re
import shlex
from pathlib import Path

import pytest

from opreg.authoring.scaffold.starters import SKELETON, all_starters
from opreg.planning.plugins import Plugins
from opreg.toolchain.releases import RELEASES

ROOT = Path(__file__).parents[2]
STARTERS = [(each.backend, each.name) for each in all_starters(Plugins(ROOT)) if each.name != SKELETON]


def tree(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_the_manuals_first_commands_and_the_kernel_starter_pass(opreg, project, monkeypatch):
    block = re.search(
        r"```sh\n(.*?)```.*?```yaml\n(.*?)```", (ROOT / "docs/first-operator.md").read_text(), re.S
    )
    opreg("init", "demo")
    project.root /= "demo"
    monkeypatch.chdir(project.root)
    opreg(*shlex.split(block[1].splitlines()[1])[1:])
    text = (project.root / "registry/mish.yaml").read_text()
    assert text.endswith(block[2])
    schema = project.root / "registry" / re.match(r"# yaml-language-server: \$schema=(.*)", text)[1]
    assert "formula" in json.loads(schema.read_text())["properties"]
    opreg("new", "scale", "kernel")
    project.scons("target=host", "dtype=float16")
    assert sorted((row["operator"], row["status"]) for row in project.results()) == [
        (name, "passed") for name in ("mish", "sample", "scale")
    ]
    tox = (project.root / "tox.ini").read_text()
    assert all(f"cann{each.name.replace('.', '')}: opreg verify {each.name} " in tox for each in RELEASES)


def test_init_keeps_every_file(opreg, project):
    project.write(".gitignore", "*.log\n")
    project.write("registry/mine.yml", "anything")
    output = opreg("init")
    assert "kept SConstruct\n" in output and "kept .gitignore; add to it" in output and "sample" not in output
    before = tree(project.root)
    assert "wrote" not in opreg("init")
    assert tree(project.root) == before and before[project.root / ".gitignore"] == b"*.log\n"


@pytest.mark.parametrize(("backend", "starter"), STARTERS)
def test_every_starter_is_valid(opreg, project, backend, starter):
    project.write("opreg.schema.json", "{}")
    opreg("new", "mine", starter, f"backend={backend}")
    assert "mine: valid" in opreg("check", "target=host")


@pytest.mark.parametrize("shipped", sorted(file.stem for file in ROOT.glob("registry/*.yaml")))
def test_every_shipped_operator_can_be_a_start(opreg, project, shipped):
    project.write("opreg.schema.json", "{}")
    assert "wrote registry/mine.yaml" in opreg("new", "mine", shipped)
    theirs, mine = ROOT / "operators" / shipped, project.root / "operators/mine"
    sources = [file for file in theirs.rglob("*.*") if file.suffix != ".pyc"]
    assert all((mine / file.relative_to(theirs)).read_bytes() == file.read_bytes() for file in sources)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["x", "rms_nrom"], 'did you mean "rms_norm"'),
        (["x", "rms_norm", "dtype=float16"], "keeps its backend and its types"),
        (["taken"], "registry/taken.yml already exists"),
        (["half_done", "kernel"], "operators/half_done/reference.py already exists"),
        (["../up"], '"../up" cannot name an operator'),
        (["x", "matmull"], 'did you mean "matmul"'),
        (["x", "backend=ascend"], 'did you mean "ascendc"'),
        (["x", "dtype=flaot16"], 'unknown dtype "flaot16"'),
        (["x", "kernel", "--formula", "y = x"], "takes no formula"),
        (["x", "--formula", "y = sqroot(x)\nbackend: other"], "nothing was written"),
    ],
)
def test_a_refusal_leaves_the_project_as_it_was(opreg, project, words, message):
    project.write("registry/taken.yml", "mine")
    project.write("operators/half_done/reference.py", "mine")
    before = tree(project.root)
    assert message in opreg("new", *words, status=2)
    assert tree(project.root) == before


def test_a_formula_of_several_lines_with_types(opreg):
    opreg("new", "norm", "--formula", "s = sum(x * x)\n  y = x / sqrt(s + 1)  # {{ a: 'b' }}", "dtype=bf16")
    assert re.search(r"norm +ascendc +formula +1 +bfloat16", opreg("list"))


def test_every_shipped_kind_has_a_starter():
    texts = [path.read_text() for path in (ROOT / "registry").glob("*.yaml")]
    found = [re.findall(r"^(?:backend|kind): (\w+)", text, re.M) for text in texts]
    assert {tuple(pair) for pair in found if len(pair) == 2} <= set(STARTERS)
