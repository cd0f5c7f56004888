"""An operator as a Python function, for NumPy arrays and torch tensors."""

from __future__ import annotations

import contextlib
import faulthandler
import importlib.util
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..model import Attr, Tensor
from ..values.arrays import Array
from .calling import python_errors, run_arrays
from .launcher import Launcher, open_launcher
from .manifest import Manifest
from .signature import LAST_AXIS, NORMALIZED_SHAPE, signature

# Launchers keep a stream, and the host model keeps one set of cores.
_ONE_AT_A_TIME = threading.Lock()


class Function:
    """What `opreg.load` returns. A call gives the outputs in their order: one alone, several as a tuple.

    It raises TypeError for a wrong argument or dtype, ValueError for a wrong shape, attr or device, and
    RuntimeError for a fault in the kernel. `evidence` says what ran the last call.

    `manifest` describes the operator. `build_for(target, soc)` gives the build for a call; "" is any SoC.
    """

    def __init__(self, manifest: Manifest, build_for: Callable[[str, str], Manifest]) -> None:
        self.manifest = manifest
        self.build_for: Callable[[str, str], Manifest] = cache(build_for)
        self.evidence: str | None = None
        operator = manifest.operator
        self.__name__ = operator.name
        self.parameters: Sequence[Tensor | Attr]
        self.parameters, self._takes_normalized_shape, _ = signature(operator)
        self._names = [each.name for each in self.parameters]
        self._inputs = [tensor.name for tensor in operator.inputs]
        self._outputs = [tensor.name for tensor in operator.outputs]
        self._defaults = {
            each.name: None if isinstance(each, Tensor) else each.default
            for each in self.parameters
            if (each.optional if isinstance(each, Tensor) else each.default is not None)
        }
        self._launchers: dict[str, Launcher] = {}
        self._torch_type: Any = ()
        self.torch_op: Any = None
        if importlib.util.find_spec("torch"):
            from .torch_ops import register

            self._torch_type = register(self)

    def __repr__(self) -> str:
        return f"<opreg operator {self.__name__}({', '.join(self._names)}) for {self.manifest.target}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # torch.compile traces this method, so the way to the torch operator holds only plain Python.
        given = self._bind(list(args), dict(kwargs))
        present = [given[name] for name in self._inputs if given[name] is not None]
        on_torch = [isinstance(each, self._torch_type) for each in present]
        if any(on_torch):
            if not all(on_torch):
                raise TypeError(f"{self.__name__} takes torch tensors or NumPy arrays, not a mixture")
            made = self.torch_op(*[given[name] for name in self._names])
            fresh = [] if made is None else list(made) if isinstance(made, tuple) else [made]
            results = [given[name] if name in self._inputs else fresh.pop(0) for name in self._outputs]
        else:
            results = self._call_numpy(given)
        return results[0] if len(results) == 1 else tuple(results)

    def split(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The inputs that are present, and the attrs."""
        inputs = {name: given[name] for name in self._inputs if given[name] is not None}
        attrs = {attr.name: given[attr.name] for attr in self.manifest.operator.attrs}
        if any(each is LAST_AXIS for each in self.parameters) and inputs:
            last = len(next(iter(inputs.values())).shape) - 1
            if given[LAST_AXIS.name] not in (-1, last):
                raise ValueError(f"{self.__name__} works on the last axis, so dim must be -1 or {last}")
        return inputs, attrs

    def run(
        self, manifest: Manifest, inputs: Mapping[str, Array], attrs: Mapping[str, Any]
    ) -> dict[str, Array]:
        """New arrays for all outputs."""
        with _ONE_AT_A_TIME, python_errors(), _loud_crashes():
            if manifest.folder not in self._launchers:
                self._launchers[manifest.folder] = open_launcher(manifest)
            launcher = self._launchers[manifest.folder]
            _, outputs = run_arrays(launcher, inputs, attrs)
            self.evidence = launcher.evidence()
            for text in launcher.take_warnings():
                warnings.warn(text, RuntimeWarning, stacklevel=1)
        return outputs

    def _bind(self, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        shape = None
        if self._takes_normalized_shape:
            positional = len(args) > 1 and isinstance(args[1], (int, tuple, list))
            shape = args.pop(1) if positional else kwargs.pop(NORMALIZED_SHAPE, None)
        usage = f"{self.__name__}({', '.join(self._names)})"
        if len(args) > len(self._names):
            raise TypeError(f"{usage} got {len(args)} arguments")
        given = {self._names[index]: value for index, value in enumerate(args)}
        for name in kwargs:
            if name not in self._names or name in given:
                raise TypeError(
                    f'{usage} got {"a second" if name in given else "an unknown"} argument "{name}"'
                )
        given = {**self._defaults, **{k: v for k, v in {**given, **kwargs}.items() if v is not None}}
        for name in self._names:
            if name not in given:
                raise TypeError(f'{usage} needs the argument "{name}"')
        last = None if shape is None else list(given[self._inputs[0]].shape[-1:])
        if shape is not None and ([shape] if isinstance(shape, int) else list(shape)) != last:
            raise ValueError(f"{self.__name__} works on the last axis, so {NORMALIZED_SHAPE} must be {last}")
        return given

    def _call_numpy(self, given: Mapping[str, Any]) -> list[Array]:
        for name in self._inputs:
            array = given[name]
            if array is not None and not isinstance(array, np.ndarray | np.generic):
                raise TypeError(f"{name} must be a NumPy array or a torch tensor, not {type(array).__name__}")
            if array is not None and name in self._outputs and not array.flags.writeable:
                raise ValueError(f"{name} is updated in place, but the array is read-only")
        inputs, attrs = self.split(given)
        outputs = self.run(self.build_for(self.manifest.target, ""), inputs, attrs)
        for name in outputs.keys() & inputs.keys():
            inputs[name][...] = outputs[name]
        return [given[name] if name in self._inputs else outputs[name] for name in self._outputs]


@contextlib.contextmanager
def _loud_crashes() -> Iterator[None]:
    """If an operator's host code takes the process down, print the Python line that called it."""
    ours = not faulthandler.is_enabled()
    if ours:
        faulthandler.enable(2)
    try:
        yield
    finally:
        if ours:
            faulthandler.disable()
