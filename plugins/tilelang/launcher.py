"""Runs a variant's script on the interpreter, for the checks and for `opreg run`."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opreg.backend import Array, Call, Launcher, LaunchError, Manifest
from opreg.errors import UserError
from opreg.expressions import Expression

from .generate.text import identifier
from .handwritten import dtype_names
from .interpreter import package
from .interpreter.faults import located
from .interpreter.kernels import JITKernel
from .interpreter.language import Tensor
from .interpreter.machine import Machine
from .lowering import scripts


class InterpreterLauncher(Launcher):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self._machine = Machine(manifest.soc)
        self._scripts: dict[str, dict[str, Any]] = {}
        # Read now, since a later build replaces the files under a function that is already loaded.
        self._sources: dict[str, bytes] = {}
        for name in manifest.facts:
            with contextlib.suppress(OSError):
                self._sources[name] = Path(self._path(name)).read_bytes()

    def evidence(self) -> str:
        return "interpreted"

    def refusal(self, call: Call) -> str | None:
        if "entry" in self.manifest.facts[call.variant.name]:
            return None
        try:
            self._plan(call)
        except ValueError as error:
            return str(error)
        return None

    def run(self, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]) -> None:
        self._machine.counts = {}
        self._machine.visits.clear()
        self._machine.largest.clear()
        if not any(array.size for array in outputs.values()):
            return
        before = {name: array.copy() for name, array in inputs.items() if array is not None and call.checked}
        with self._blamed(call):
            if "entry" in self.manifest.facts[call.variant.name]:
                self._run_handwritten(call, {**inputs, **outputs})
            else:
                self._run_generated(call, inputs, outputs)
        for name, array in before.items():
            if array.tobytes() != np.asarray(inputs[name]).tobytes():
                raise LaunchError(f"the kernel changed its input {name}")

    def take_warnings(self) -> Sequence[str]:
        taken, self._machine.warnings = self._machine.warnings, []
        return taken

    def counts(self) -> Mapping[str, Any]:
        cores = self._machine.counts
        total: Counter[str] = sum(cores.values(), Counter())
        # Blocks beyond the chip's cores take turns on them.
        work: Counter[int] = Counter()
        for number, each in cores.items():
            if bool(number % 3) != bool(total["m"]):
                work[number % (3 * self.manifest.soc.cube_cores)] += _work(each)
        return {
            "bytes": {key.replace(">", "->"): size for key, size in sorted(total.items()) if ">" in key},
            "work": {"V": total["v"], "M": total["m"]},
            "cores": list(work.values()),
            "instructions": total["writes"],
        }

    def loops(self) -> Mapping[Hashable, tuple[Sequence[int], int]]:
        machine = self._machine
        return {key: (list(each.values()), machine.largest[key]) for key, each in machine.visits.items()}

    def _path(self, variant: str) -> str:
        facts = self.manifest.facts[variant]
        script = facts["script"] if "entry" in facts else f"{self.manifest.folder}/{facts['script']}"
        return str((self.manifest.root / script).absolute())

    def _script(self, call: Call) -> dict[str, Any]:
        name = call.variant.name
        if name not in self._scripts:
            with package.installed(self._machine), self._blamed(call):
                entry = self.manifest.facts[name].get("entry", "")
                self._scripts[name] = scripts.load(Path(self._path(name)), entry, self._sources.get(name))
        return self._scripts[name]

    @contextlib.contextmanager
    def _blamed(self, call: Call) -> Iterator[None]:
        try:
            yield
        except LaunchError:
            raise
        except UserError as error:
            raise LaunchError(str(error)) from None
        except (Exception, SystemExit) as error:
            raise LaunchError(str(located(error, self._path(call.variant.name)))) from None

    def _plan(self, call: Call) -> Any:
        operator = self.manifest.operator
        shapes = [call.binding.shapes[tensor.name] for tensor in operator.inputs]
        return self._script(call)["plan"](
            *shapes, *(call.binding.values[attr.name] for attr in operator.attrs)
        )

    def _run_generated(
        self, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]
    ) -> None:
        sizes, blocks, scalars, _ = self._plan(call)
        kernel: JITKernel = self._script(call)["kernel"](*sizes, *blocks)
        arrays = {f"{identifier(name)}_before": array for name, array in inputs.items()}
        arrays |= {identifier(name): array for name, array in {**inputs, **outputs}.items()}
        given: dict[str, Any] = {
            name: array.view(np.uint8) if array is not None and array.dtype == bool else array
            for name, array in arrays.items()
            if name in kernel.prim_func.parameters
        }
        names = [name for name, kind in kernel.prim_func.parameters.items() if not isinstance(kind, Tensor)]
        kernel.run(given | dict(zip(names, scalars, strict=True)))

    def _run_handwritten(self, call: Call, arrays: Mapping[str, Array | None]) -> None:
        operator, facts = self.manifest.operator, self.manifest.facts[call.variant.name]
        types, values = dtype_names(call.variant), call.binding.values
        arguments = {
            name: types[text] if text in types else Expression.parse(text).evaluate(values)
            for name, text in facts["args"].items()
        }
        kernel: JITKernel = self._script(call)[facts["entry"]](**arguments)
        names = list(kernel.prim_func.parameters)
        tensors = [
            n
            for i, n in enumerate(names)
            if isinstance(kernel.prim_func.parameters[n], Tensor) and i not in kernel.workspaces
        ]
        sides = [[tensor.name for tensor in side] for side in (operator.inputs, operator.outputs)]
        known = {name.lower(): value for name, value in values.items()}
        scalars = [name for name in names if not isinstance(kernel.prim_func.parameters[name], Tensor)]
        try:
            matched = scripts.match(tensors, [names[at] for at in kernel.outputs], *sides)
            if missing := [name for name in scalars if name.lower() not in known]:
                raise ValueError(f"the kernel's scalar {missing[0]} is no attr or dimension of the operator")
        except ValueError as error:
            raise UserError(str(error), kernel.prim_func.site.location) from None
        kernel.run(
            {name: arrays[tensor] for name, tensor in matched.items()}
            | {n: known[n.lower()] for n in scalars}
        )


def _work(counts: Counter[str]) -> int:
    """In the host model's units: 32 bytes moved, 8 vector elements, or the product of two 16 x 16 fractals."""
    moved = sum(size for key, size in counts.items() if ">" in key)
    return -(-moved // 32) + counts["v"] // 8 + counts["m"] // 16**3
