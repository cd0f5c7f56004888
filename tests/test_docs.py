"""The manual's examples run, what it quotes is the product's, and its links lead somewhere."""

import ast
import re
import runpy
import shutil
from pathlib import Path

import pytest
import yaml

REPOSITORY = Path(__file__).parents[1]
README = REPOSITORY / "README.md"
MANUAL = sorted(REPOSITORY.glob("docs/*.md"))
PAGES = [README, REPOSITORY / "README.zh-CN.md", REPOSITORY / "CONTRIBUTING.md", *MANUAL]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def operators():
    """The distinct blocks that are a whole registry file. A first line such as `# registry/x.yaml` names one."""
    found = {}
    for page in PAGES:
        whole = [text for text in blocks(page, "yaml") if re.search(r"^backend:", text, re.MULTILINE)]
        for index, text in enumerate(whole):
            marks = () if page.stem in ("README", "first-operator") else pytest.mark.slow
            found.setdefault(text, pytest.param(text, id=f"{page.stem}-{index}", marks=marks))
    return found.values()


def one_line(text):
    return " ".join(text.split())


@pytest.mark.parametrize("text", list(operators()))
def test_a_registry_example_passes_smoke(project, text):
    named = re.match(r"# registry/(\w+)\.yaml", text)
    # An example with files of its own is a shipped operator, which has its text.
    shipped = [
        file.stem
        for file in REPOSITORY.glob("registry/*")
        if "kernel" in text and text.strip() in file.read_text()
    ]
    name = named[1] if named else (*shipped, "example")[0]
    shutil.copytree(REPOSITORY / "operators", project.root / "operators")
    project.write(f"registry/{name}.yaml", text)
    if "kind: aclnn" in text:  # its checks are skipped here, so its reference only has to exist
        project.write(
            f"operators/{name}/reference.py", "def softmax(x, dim):\n    raise NotImplementedError\n"
        )
    project.scons("target=host")
    expected = "skipped" if "kind: aclnn" in text else "passed"
    assert {row["status"] for row in project.results()} == {expected}


def test_an_example_with_a_shipped_name_is_the_shipped_operator():
    compared = []
    for text in (text for page in PAGES for text in blocks(page, "yaml")):
        named = re.match(r"# (registry/\w+\.yaml)", text)
        if named and (REPOSITORY / named[1]).exists():
            assert yaml.safe_load(text) == yaml.safe_load((REPOSITORY / named[1]).read_text())
            compared.append(named[1])
    assert "registry/rms_norm.yaml" in compared


def test_the_readme_shows_generated_code(project):
    project.write("registry/rms_norm.yaml", blocks(README, "yaml")[0])
    project.scons("build", "target=host", "dtype=float16")
    (unit,) = project.root.glob("build/host/*/rms_norm/rms_norm_float16.asc")
    (shown,) = blocks(README, "cpp")
    assert one_line(shown) in one_line(unit.read_text())


def test_the_readme_shows_a_real_fault(project):
    for path in ("registry/twice.yaml", "operators/twice/reference.py"):
        project.write(path, (REPOSITORY / path).read_bytes())
    kernel = (REPOSITORY / "operators/twice/kernel.asc").read_text()
    project.write("operators/twice/kernel.asc", re.sub(r".*in_\.(EnQue|DeQue).*\n", "", kernel))
    run = project.scons("target=host", "dtype=float16", fails=True)
    (shown,) = blocks(README, "text")
    assert one_line(shown) in one_line(run.output)


def test_the_chinese_readme_has_the_same_first_command():
    assert blocks(REPOSITORY / "README.zh-CN.md", "sh")[0] == blocks(README, "sh")[0]


def test_the_architecture_page_has_the_linters_layers():
    contract = re.search(r"^layers = (\[.*?\])", (REPOSITORY / "pyproject.toml").read_text(), re.M | re.S)
    layers = [set(re.findall(r"\w+", layer)) for layer in ast.literal_eval(contract[1])]
    section = (REPOSITORY / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert [set(re.findall(r"\w+", row)) for row in rows] == layers


def test_the_plugin_pages_test_passes(project):
    names = {}
    for code in blocks(REPOSITORY / "docs/plugins.md", "python"):
        exec(code, names)
    assert [setting.name for setting in names["opreg_settings"]()] == ["mylib"]
    names["test_it_passes"](project)
    assert project.results()


def test_links_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = README.read_text()
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("name", ["reference", "commands", "formulas"])
def test_a_generated_page_is_current(name):
    generate = runpy.run_path(str(REPOSITORY / f"docs/{name}.py"))[name]
    assert (REPOSITORY / f"docs/{name}.md").read_text() == generate(), f"run: python docs/{name}.py"
