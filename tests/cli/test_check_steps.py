"""The steps for an operator without ranks. tests/plugins/apace has those with ranks."""

import numpy as np

OPERATOR = """
    backend: ascendc
    inputs: {x: {shape: [n]}, w: {shape: [n], optional: true, default: 1}}
    outputs: {x: {}, y: {}}
    formula: |
      y = x * w
      x = x + 1
    dtypes: float32
    cases: [{name: bare, shapes: {x: [9], w: null}}]
"""
COMMAND = """
    import sys
    from opreg.backend import run_check_steps

    sys.exit(run_check_steps("steps", sys.argv[1], "{}_{}{}.bin".format, sys.argv[2:]))
"""


def test_each_step_works_alone_on_the_files_of_the_layout(project):
    project.write("registry/op.yaml", OPERATOR)
    project.write("steps.py", COMMAND)

    def step(name, backend="ascendc", fails=False):
        return project._run(
            ["steps", backend, name, "op", "files", "case=bare", "target=host"], fails, None
        ).output

    assert "op is no other operator" in step("data", "other", fails=True)
    step("data")
    files = {file.name: np.fromfile(file, np.float32) for file in (project.root / "files").iterdir()}
    assert sorted(files) == ["golden_x0.bin", "golden_y0.bin", "input_x0.bin"]
    assert (files["golden_x0.bin"] == files["input_x0.bin"] + 1).all()
    assert "has not been built" in step("run", fails=True)
    project.scons("build", "target=host")
    step("run")
    assert "case bare: passed" in step("verify")
    files["input_x0.bin"].tofile(project.root / "files/result_x0.bin")
    assert "case bare: failed" in step("verify", fails=True)
