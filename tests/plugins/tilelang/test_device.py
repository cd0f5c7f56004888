"""Ahead-of-time builds: finding the fork, the steps, and the host code under the layout fixture."""

import contextlib
import shutil
import sys
from types import SimpleNamespace

import pytest
from plugins.tilelang.operators import REGISTRY, plan, registry_text
from plugins.tilelang.with_axes import TEXTS

from opreg.errors import UserError
from opreg.toolchain.fixture.layout import write_layout
from opreg.toolchain.toolkit import FIXTURE_MARK, host_machine
from opreg.toolchain.version import Version
from opreg_plugins.tilelang.lowering import lower, scripts

MARKERS = {"fork": "language/ascend_tile.py", "mainline": "ascend/language/kernel.py"}
ADD = "formula: y = x + 1\ndtypes: [float16]"


def environment(root, dialect):
    """The Python of a virtual environment with the files that tell one TileLang from the other."""
    package = root / dialect / "lib/python3.11/site-packages/tilelang"
    for path in (
        package / MARKERS[dialect],
        package / "3rdparty/catlass/include/a.h",
        package / "src/a.h",
        root / dialect / "bin/python",
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return str(root / dialect / "bin/python")


def cann(root, release="8.5.0"):
    toolkit = write_layout(root / "cann", Version.parse(release), host_machine())
    (toolkit / FIXTURE_MARK).unlink()
    return {"target": "npu", "cann": str(toolkit), "soc": "Ascend910B3"}


def test_the_fork_lowers_in_its_own_python_and_bisheng_compiles_the_result(tmp_path):
    python = environment(tmp_path, "fork")
    made = plan(tmp_path, ADD, tilelang=python, **cann(tmp_path))
    steps = {
        step.title.split()[0]: step
        for step in made.steps
        if "op_float16_" in step.title or "link" in step.title
    }
    assert steps["lower"].argv[0] == python
    assert any(path.endswith("example_op.py") for path in steps["lower"].inputs)
    assert steps["lower"].environment["TILELANG_CACHE_DIR"].startswith("build/")
    assert steps["compile"].inputs[0] == steps["lower"].outputs[0]
    words = " ".join(steps["compile"].argv)
    for word in (
        "bisheng",
        "--npu-arch=dav-2201",
        "-DBACKEND_HYBM",
        "tilelang/3rdparty/catlass/include",
        "tilelang/src",
    ):
        assert word in words
    assert steps["compile"].outputs[0] in steps["link"].inputs
    assert made.steps.index(steps["compile"]) < made.steps.index(steps["link"])


@pytest.mark.parametrize(
    ("dialect", "release", "reason"),
    [("mainline", "8.5.0", "the one installed is mainline"), ("fork", "8.2.RC1", "needs CANN 8.3 or later")],
)
def test_what_cannot_build_is_a_stated_skip(tmp_path, dialect, release, reason):
    with pytest.raises(UserError, match=reason):
        made = plan(tmp_path, ADD, tilelang=environment(tmp_path, dialect), **cann(tmp_path, release))
        raise UserError(made.skipped["op_float16"])


def test_a_setting_that_names_no_tilelang_is_refused(tmp_path):
    with pytest.raises(UserError, match="has no TileLang for Ascend"):
        plan(tmp_path, ADD, tilelang=str(tmp_path), **cann(tmp_path))


def test_lowering_leaves_the_shared_cache_alone(tmp_path, monkeypatch):
    cleared = []
    fork = SimpleNamespace(
        cache=SimpleNamespace(clear_cache=lambda: cleared.append(1)), language=SimpleNamespace(symbolic=str)
    )
    monkeypatch.setitem(sys.modules, "tilelang", fork)
    script = tmp_path / "kernel.py"
    script.write_text(
        "import tilelang\ntilelang.cache.clear_cache()\n@tilelang.jit(out_idx=1)\ndef f(n):\n    return n\n"
    )
    function = SimpleNamespace(with_attr=lambda key, name: name)
    request = {
        "dialect": "fork",
        "script": str(script),
        "entry": "f",
        "symbol": "s",
        "symbols": {},
        "constants": {"n": function},
    }
    assert lower.build(fork, request, scripts) == ("s", {"out_idx": 1})
    assert not cleared


def test_lowering_is_for_an_npu_on_a_machine_without_one(monkeypatch):
    target = SimpleNamespace(check_npu_availability=lambda: False)
    fork = SimpleNamespace(
        utils=SimpleNamespace(target=target),
        tvm=SimpleNamespace(transform=SimpleNamespace(PassContext=lambda **_: contextlib.nullcontext())),
        engine=SimpleNamespace(
            lower=lambda *_, **__: SimpleNamespace(kernel_source=f"npu: {target.check_npu_availability()}")
        ),
    )
    monkeypatch.setitem(sys.modules, "tilelang", fork)
    monkeypatch.setattr(lower, "build", lambda *_: (None, {}))
    monkeypatch.setattr(lower, "_entry", lambda *_: "")
    assert lower.lower({"dialect": "fork", "platform": "A2", "symbol": "s"}, scripts) == "npu: True"


def test_the_host_code_passes_every_kind_of_argument_to_the_mock(project):
    shutil.copytree(REGISTRY.parent / "operators/scale_add_tl", project.root / "operators/scale_add_tl")
    project.write(
        "registry/scale_add_tl.yaml",
        "backend: tilelang\n" + registry_text("scale_add_tl") + "cases: [{n: 5000}]",
    )
    project.write(
        "registry/rows.yaml",
        """
        backend: tilelang
        inputs:
          x: {shape: [..., 2*d]}
          w: {shape: [..., d], broadcast: true}
          s: {shape: [d], optional: true, default: 3}
        outputs: {y: {}, x: {}}
        attrs: {alpha: 0.7, flag: true}
        formula: |
          y = where(flag, alpha, 2) * sum(w * s)
          x = concat(x[..., d:] + y, x[..., :d])
        dtypes: [float32]
        block: [8, 64]
        cases: [{shapes: {x: [3, 4, 5, 140], w: [3, 1, 5, 70]}}]
        """,
    )
    project.write(
        "registry/fused.yaml", "backend: tilelang\nkind: matmul\nbias: true\ncases: [{m: 70, n: 33, k: 9}]"
    )
    for name in ("batched", "rope_lookup"):
        project.write(f"registry/{name}.yaml", f"backend: tilelang\n{TEXTS[name]}dtypes: [float16]")
    project.opreg("verify", "8.5", "backend=tilelang")
    rows = project.results()
    assert {row["operator"] for row in rows} == {"scale_add_tl", "rows", "fused", "batched", "rope_lookup"}
    assert {(row["status"], row["evidence"], row["fixture"]) for row in rows} == {
        ("passed", "host-standin", True)
    }
