"""Every operator in registry/ passes: each variant runs, none is skipped, and nothing is warned of."""

import shutil
from pathlib import Path

import pytest
from opcheck import pass_opcheck
from replaying import replay

from opreg.registry.index import all_names
from opreg.runtime.errors import LaunchError
from opreg.runtime.manifest import Manifest

REPOSITORY = Path(__file__).parents[1]
# One for each way to write an operator. The ranks of apace take long, and have their own quick tests.
QUICK = {"acosh", "affine", "basic_matmul", "rms_norm", "scale_add_tl", "sort", "subspace_dot", "twice"}
# They check their indices, so they wait for the stream, and no graph can capture them.
WAITING = {"gather", "index_select", "scatter_add"}


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in all_names(REPOSITORY)],
)
def test_passes(project, name):
    for folder in ("registry", "operators"):
        shutil.copytree(REPOSITORY / folder, project.root / folder, dirs_exist_ok=True)
    project.scons("test", "design", "-k", f"op={name}", "target=host", "strict=1")
    rows = project.results()
    assert {(row["check"], row["status"]) for row in rows} == {("smoke", "passed"), ("precision", "passed")}
    assert {row["evidence"] for row in rows} <= {"host", "host-standin", "interpreted"}
    for row in rows:
        assert f"`{row['variant']}`" in (project.root / f"build/design/{row['operator']}.md").read_text()
    for path in project.root.glob("build/host/*/*/manifest.json"):
        check_replay(Manifest.load(str(path.relative_to(project.root)), project.root))
    # Here, since building the operator again would take longer than the check.
    pass_opcheck(project, name)


def check_replay(manifest):
    """Each variant gives the right results from a captured graph, on data that arrives after the capture."""
    if manifest.harness.launcher:  # several ranks, or an interpreter
        return
    for variant in manifest.variants:
        if manifest.operator.name in WAITING:
            with pytest.raises(LaunchError, match="check_indices"):
                replay(manifest, variant)
        else:
            assert {each["status"] for each in replay(manifest, variant)} == {"passed"}
