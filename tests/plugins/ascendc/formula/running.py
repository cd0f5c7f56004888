"""Plans and runs formula operators without the check runner, so that tests bring their own expectations."""

import os
from pathlib import Path

import numpy as np
from formula.formulas import UNIT, by_numpy

from opreg.formula.reference import magnitudes
from opreg.planning.project import Project
from opreg.runtime.calling import run_arrays
from opreg.runtime.launcher import open_launcher
from opreg.scons.child import build_operator
from opreg.settings import Settings
from opreg.values.arrays import store

REGISTRY = Path(__file__).parents[4] / "registry"


def settings_for(root, name, text=None, **settings):
    """Writes the operator, or else copies the shipped one of that name. With `...` its file is there already."""
    (root / "registry").mkdir(exist_ok=True)
    if text is None:
        # Building its gradient too would only cost time.
        forward = (REGISTRY / f"{name}.yaml").read_text().replace("backward: auto\n", "")
        (root / f"registry/{name}.yaml").write_text(forward)
    elif text is not ...:
        (root / f"registry/{name}.yaml").write_text(f"backend: ascendc\n{text}")
    environ = {key: value for key, value in os.environ.items() if not key.startswith("OPREG_")}
    return Settings(root, environ, op=(name,), target="host", **settings)


def plan(root, name, text=None, **settings):
    (made,) = Project(settings_for(root, name, text, **settings)).plans()
    return made


class Built:
    """An operator on the host model. A call takes inputs and attrs by name, and gives outputs by name."""

    def __init__(self, root, name, text=None, **settings):
        self.manifest = build_operator(settings_for(root, name, text, **settings), name)
        self.operator = self.manifest.operator
        self.launcher = open_launcher(self.manifest)

    def __call__(self, **values):
        inputs = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        attrs = {attr.name: values.get(attr.name, attr.default) for attr in self.operator.attrs}
        self.call, outputs = run_arrays(self.launcher, inputs, attrs)
        return outputs

    def assert_agrees_with_numpy(self, **values):
        """Integers must be equal, and floats within a rounding to their type and the formula's error bound."""
        outputs = self(**values)
        operator, dtypes = self.operator, self.call.variant.dtypes
        absent = {
            tensor.name: np.full(
                [dim.evaluate(self.call.binding.values) for dim in tensor.shape.dims], tensor.default
            )
            for tensor in operator.inputs
            if tensor.name not in values
        }
        text = operator.document.data["formula"]
        expected = by_numpy(text, {**self.call.binding.values, **absent, **values})
        inputs = [values.get(tensor.name) for tensor in operator.inputs]
        bounds = magnitudes(operator, dtypes, inputs, self.call.attrs)
        for (name, actual), bound in zip(outputs.items(), bounds, strict=True):
            exact = np.broadcast_to(expected[name], actual.shape)
            low, high = (exact + sign * 4 * UNIT * bound if bound.any() else exact for sign in (-1, 1))
            low, high = store(low, dtypes[name]), store(high, dtypes[name])
            wrong = ~((low <= actual) & (actual <= high) | ((actual != actual) & (exact != exact)))
            line = next(each for each in text.splitlines() if each.startswith(f"{name} ="))
            assert not wrong.any(), (
                f"{line}\nat {np.argwhere(wrong)[0]} of {actual.shape}: {actual[wrong][0]}, not {exact[wrong][0]}"
            )
