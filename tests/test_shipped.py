"""Every operator in registry/ passes: each variant runs, and none is skipped."""

import shutil
from pathlib import Path

import pytest

from opreg.registry.index import all_names

REPOSITORY = Path(__file__).parents[1]
# One for each way to write an operator. The ranks of apace take long, and have their own quick tests.
QUICK = {"acosh", "affine", "basic_matmul", "rms_norm", "scale_add_tl", "sort", "subspace_dot", "twice"}


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in all_names(REPOSITORY)],
)
def test_passes(project, name):
    for folder in ("registry", "operators"):
        shutil.copytree(REPOSITORY / folder, project.root / folder, dirs_exist_ok=True)
    project.scons("test", "design", "-k", f"op={name}", "target=host")
    rows = project.results()
    assert {(row["check"], row["status"]) for row in rows} == {("smoke", "passed"), ("precision", "passed")}
    assert {row["evidence"] for row in rows} <= {"host", "host-standin", "interpreted"}
    design = (project.root / f"build/design/{name}.md").read_text()
    assert all(f"`{row['variant']}`" in design for row in rows)
