"""The real fork lowers every shipped kernel, and formulas with axes. PyPI's tilelang-ascend is built for aarch64 only.

It is found as a build finds it: by OPREG_TILELANG, by TL_ROOT, or on this Python's path.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from plugins.tilelang.operators import REGISTRY, plan, registry_text
from plugins.tilelang.test_device import cann
from plugins.tilelang.with_axes import TEXTS, shipped

from opreg_plugins.tilelang import lowering

# The fork is slow to import, so one process takes every request.
LOWER_ALL = """
import json, sys
sys.path.insert(0, sys.argv[1])
import lower, scripts
sys.exit(max(lower.main(words, scripts) for words in json.loads(sys.argv[2])))
"""


@pytest.mark.slow
@pytest.mark.fork
def test_the_fork_lowers_every_shipped_kernel(tmp_path):
    shutil.copytree(REGISTRY.parent / "operators", tmp_path / "operators")
    named = {key: os.environ[key] for key in ("OPREG_TILELANG", "TL_ROOT") if key in os.environ}
    settings = {"tilelang": named["OPREG_TILELANG"]} if "OPREG_TILELANG" in named else {}
    settings |= cann(tmp_path)
    names = sorted(path.stem for path in REGISTRY.glob("*_tl.yaml"))
    plans = [plan(tmp_path, registry_text(name), name, named, **settings) for name in names]
    plans += [
        plan(tmp_path, f"{text}dtypes: [float16]", name, named, **settings) for name, text in TEXTS.items()
    ]
    plans.append(
        plan(tmp_path, shipped("rotary_embedding") + "dtypes: [float16]", "concat", named, **settings)
    )
    if not named and not any(made.steps for made in plans):
        pytest.skip("needs tilelang-ascend")
    assert not any(made.skipped for made in plans)
    steps = [step for made in plans for step in made.steps if step.outputs[0].endswith(".asc")]
    assert steps
    requests = json.dumps([step.argv[2:] for step in steps])
    argv = [steps[0].argv[0], "-c", LOWER_ALL, Path(lowering.__file__).parent, requests]
    environment = {**os.environ, **steps[0].environment}
    done = subprocess.run(argv, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for step in steps:
        source = tmp_path / step.outputs[0]
        assert f"static void {source.stem}_call(" in source.read_text()
