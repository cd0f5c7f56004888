"""The manual's examples run, its links lead somewhere, and its reference is the schema's."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def operators():
    """The blocks that are a whole registry file, by page. A first line such as `# registry/x.yaml` names one."""
    for page in PAGES:
        for index, text in enumerate(
            each for each in blocks(page, "yaml") if re.search(r"^backend:", each, re.MULTILINE)
        ):
            yield pytest.param(text, id=f"{page.stem}-{index}")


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


def test_the_plugin_pages_test_passes(project):
    (code,) = blocks(REPOSITORY / "docs/plugins.md", "python")
    names = {}
    exec(code, names)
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
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_is_current():
    generate = runpy.run_path(str(REPOSITORY / "docs/reference.py"))["reference"]
    assert (REPOSITORY / "docs/reference.md").read_text() == generate(), "run: python docs/reference.py"
