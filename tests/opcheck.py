"""torch's own check of an operator's schema, Meta function and tracing, on the first variant's smoke case."""

import pytest

from opreg.checks.case_selection import Selection
from opreg.checks.subject import Subject
from opreg.checks.trial import Trial
from opreg.planning.project import Project
from opreg.runtime.function import Function
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings
from opreg.toolchain.torch_binding import native_binding


def pass_opcheck(project, name, **filters):
    """The operator has been built. One with `ranks` runs in other processes, and is passed over."""
    settings = Settings(project.root, project.environ, op=(name,), target="host", **filters)
    (plan,) = Project(settings).plans()
    manifest = Manifest.load(plan.manifest, project.root)
    if manifest.operator.ranks:
        return
    torch = pytest.importorskip("torch")
    files = native_binding(settings, "host")
    function = Function(manifest, lambda target, soc: manifest, "shipped", native_files=files)
    assert function.binding == ("python" if manifest.harness.launcher else "native")
    subject = Subject(manifest, manifest.variants[0])
    (case, *_) = Selection(subject, lambda *_: None, []).cases("smoke")
    given = {"dim": -1, **case.attrs}
    for key, array in Trial(subject, case).inputs.items():
        given[key] = None
        if array is not None:  # by its bits, as torch takes no bfloat16 from NumPy
            bits = torch.from_numpy(array.copy().view(f"int{8 * array.itemsize}"))
            given[key] = bits.view(getattr(torch, array.dtype.name))
    args = tuple(given[each.name] for each in function.parameters)
    assert set(torch.library.opcheck(getattr(torch.ops.shipped, name), args).values()) == {"SUCCESS"}
