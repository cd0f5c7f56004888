import json
import re

OPERATOR = """
description: Scales <b>x</b> | in place.
backend: ascendc
inputs:
  x: {shape: [..., cols]}
  weight: {shape: [cols], optional: true, default: 1}
attrs:
  eps: 0.5
formula: y = x * weight + eps
dtypes: [float16, float32]
"""


def test_the_design_comes_from_the_plan_and_compiles_nothing(project):
    project.write("registry/scale.yaml", OPERATOR)
    project.scons("design", "target=host")
    text = (project.root / "build/design/scale.md").read_text()
    assert len(re.findall(r"^## \d\. ", text, re.MULTILINE)) == 7
    assert (
        "at::Tensor scale(const at::Tensor &x, const c10::optional<at::Tensor> &weight, double eps = 0.5);"
        in text
    )
    assert "Scales \\<b>x\\</b> \\| in place." in text
    assert not list(project.root.rglob("*.o"))
    for variant in json.loads(project.opreg("explain", "scale", "--json", "target=host").stdout)["variants"]:
        assert (
            f"| `{variant['name']}` | 40 | {variant['buffer_coefficient']} | {variant['tile_length']:,} |"
            in text
        )
        assert "\n".join(variant["call_sequence"]["parts"]["RowsKernel::ProcessTile"]) in text
        assert all(f" {field['name']};" in text for field in variant["tiling_fields"])
        assert all(f"| {buffer['name']} |" in text for buffer in variant["buffers"])
