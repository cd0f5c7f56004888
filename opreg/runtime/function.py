"""An operator as a Python function, for NumPy arrays and torch tensors."""

from __future__ import annotations

import contextlib
import importlib.util
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..hardware import DTYPES
from ..model import Attr, Tensor
from ..values.arrays import Array, numpy_dtype
from ..values.shapes import NO_LISTS, Members
from ..values.storage import join_members, split_members
from .acl import Acl
from .calling import run_arrays
from .describing import docstring, python_signature
from .errors import LaunchError, UnavailableError
from .exclusive import ONE_AT_A_TIME, exclusive_call
from .launcher import Launcher, open_launcher
from .library import Library
from .manifest import Manifest
from .overlap import refuse_overlap
from .results import DTYPE, GROUP, OUT, fresh_outputs, result_keywords, takes_group, typed_output
from .signature import LAST_AXIS, NORMALIZED_SHAPE, SHARED_NAMESPACE, signature

Recipe = tuple[Callable[..., "Function"], tuple[Any, ...]]


class Function:
    """What `opreg.load` returns. A call gives the outputs in their order: one alone, several as a tuple.

    It raises TypeError for a wrong argument or dtype, ValueError for a wrong shape, attr or device, and
    RuntimeError for a fault in the kernel. `evidence` says what ran the last call.

    `manifest` describes the operator. `build_for(target, soc)` gives the build for a call; "" is any SoC.
    `recipe` is the call that gives the function again in another process, and `shipped` marks one from a wheel.
    `backward` is the function of the operator that gives its gradient, if that was built.
    `native_files` are the libraries of the native torch binding.
    """

    def __init__(
        self,
        manifest: Manifest,
        build_for: Callable[[str, str], Manifest],
        namespace: str = SHARED_NAMESPACE,
        recipe: Recipe | None = None,
        *,
        shipped: bool = False,
        backward: Function | None = None,
        native_files: Sequence[Path] = (),
    ) -> None:
        self.manifest = manifest
        self.backward = backward
        self.build_for: Callable[[str, str], Manifest] = cache(build_for)
        self._evidence: str | None = None
        operator = manifest.operator
        self.__name__ = operator.name
        self.__doc__ = docstring(manifest)
        self.__signature__ = python_signature(operator)
        self.parameters: Sequence[Tensor | Attr]
        self.parameters, self._takes_normalized_shape, _ = signature(operator)
        self._recipe = recipe
        self._names = [each.name for each in self.parameters]
        self._inputs = [tensor.name for tensor in operator.inputs]
        self._outputs = [tensor.name for tensor in operator.outputs]
        self._fresh = fresh_outputs(operator)
        self._keywords = result_keywords(operator)
        self._takes_group = takes_group(operator)
        self._needs_group = shipped and self._takes_group
        self._in_group: Any = None
        self._typed = typed_output(operator)
        self._defaults = {
            each.name: None if isinstance(each, Tensor) else each.default
            for each in self.parameters
            if (each.optional if isinstance(each, Tensor) else each.default is not None)
        }
        self._launchers: dict[str, Launcher] = {}
        self._runtimes: dict[str, Acl] = {}
        self._torch: Any = None
        self._torch_type: Any = ()
        if operator.has_plain_storage and importlib.util.find_spec("torch"):
            from .torch_ops import TorchFunction

            self._torch = TorchFunction(self, namespace, native_files, shipped=shipped)
            self._torch_type = self._torch.tensor_type

    @property
    def evidence(self) -> str | None:
        if self._torch is not None and self._torch.native_ran_last:
            self.note_evidence(self._torch.native_evidence())
        return self._evidence

    @property
    def binding(self) -> str:
        """Which takes the tensors of the target that was loaded: "native" or "python"."""
        return "native" if self._torch is not None and self._torch.is_native else "python"

    def note_evidence(self, evidence: str) -> None:
        self._evidence = evidence
        if self._torch is not None:
            self._torch.native_ran_last.value = False

    def __repr__(self) -> str:
        return f"<opreg operator {self.__name__}({', '.join(self._names)}) for {self.manifest.target}>"

    def __reduce__(self) -> Recipe:
        if self._recipe is None:
            raise TypeError(
                f"{self.__name__} is from neither opreg.load nor a wheel, so it cannot be pickled"
            )
        return self._recipe

    def __copy__(self) -> Function:
        return self

    def __deepcopy__(self, memo: object) -> Function:
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._takes_group:
            if (group := kwargs.pop(GROUP, None)) is not None:
                return self._call_in_group(group, args, kwargs)
            self._require_launcher()
        # torch.compile traces this method, so the way to the torch operator holds only plain Python.
        if self._torch is not None and (result := self._torch.call_unbound(args, kwargs)) is not None:
            return result
        named = dict(kwargs)
        out = self._bind_out(named.pop(OUT, None) if OUT in self._keywords else None)
        dtype = named.pop(DTYPE, None) if DTYPE in self._keywords else None
        given = self._bind(list(args), named)
        present = [given[name] for name in self._inputs if given[name] is not None] + out
        on_torch = [isinstance(each, self._torch_type) for each in present]
        if any(on_torch):
            if not all(on_torch):
                raise TypeError(f"{self.__name__} takes torch tensors or NumPy arrays, not a mixture")
            self._check_agreement(out, dtype)
            fresh = self._torch.call([given[name] for name in self._names], out, dtype)
        else:
            fresh = self._call_numpy(given, out, dtype)
        results = [given[name] if name in self._inputs else fresh.pop(0) for name in self._outputs]
        return results[0] if len(results) == 1 else tuple(results)

    def hold(self) -> None:
        """Open the build now, as a later one replaces its files. What fails here fails again in a call."""
        manifest = self.manifest
        with ONE_AT_A_TIME, contextlib.suppress(UnavailableError, LaunchError):
            if manifest.library:
                Acl(manifest)
                Library(manifest)
            else:
                self._launcher(manifest)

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
        self,
        manifest: Manifest,
        inputs: Mapping[str, Array],
        attrs: Mapping[str, Any],
        types: Mapping[str, str],
        shapes: Mapping[str, Sequence[int]],
        members: Members = NO_LISTS,
    ) -> dict[str, Any]:
        """New arrays, or lists of them, for all outputs. The arguments are those of `run_arrays`."""
        self._require_launcher()
        with exclusive_call(), self._keeping_context(manifest):
            launcher = self._launcher(manifest)
            call, outputs = run_arrays(launcher, inputs, attrs, types, shapes, members)
            self.note_evidence(launcher.evidence())
            for text in launcher.take_warnings():
                warnings.warn(text, RuntimeWarning, stacklevel=1)
        lists = call.binding.members
        return {n: split_members(array, lists[n]) if n in lists else array for n, array in outputs.items()}

    def _require_launcher(self) -> None:
        if self._needs_group:
            raise TypeError(
                f"a wheel starts no ranks for {self.__name__}: pass this rank's torch tensors and {GROUP}="
            )

    def _call_in_group(self, group: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        from .torch_group import GroupLauncher

        asked = [kwargs.pop(keyword, None) for keyword in self._keywords]
        if any(each is not None for each in asked):
            raise TypeError(f"with a group, {self.__name__} takes neither {OUT} nor {DTYPE}")
        inputs, attrs = self.split(self._bind(list(args), kwargs))
        self._in_group = self._in_group or GroupLauncher(self.build_for)
        outputs, evidence = self._in_group.run(group, inputs, attrs)
        self.note_evidence(evidence)
        for name in outputs.keys() & inputs.keys():
            outputs[name] = inputs[name].copy_(outputs[name])
        results = [outputs.get(name) for name in self._outputs]
        return results[0] if len(results) == 1 else tuple(results)

    def _keeping_context(self, manifest: Manifest) -> contextlib.AbstractContextManager[None]:
        """A launcher moves the thread to its own device."""
        if manifest.target != "npu":
            return contextlib.nullcontext()
        if manifest.folder not in self._runtimes:
            self._runtimes[manifest.folder] = Acl(manifest)
        return self._runtimes[manifest.folder].keeping_context()

    def _launcher(self, manifest: Manifest) -> Launcher:
        if manifest.folder not in self._launchers:
            self._launchers[manifest.folder] = open_launcher(manifest)
        return self._launchers[manifest.folder]

    def _bind_out(self, out: Any) -> list[Any]:
        if out is None:
            return []
        tensors = list(out) if isinstance(out, (tuple, list)) else [out]
        if len(tensors) != len(self._fresh):
            raise TypeError(
                f"out must hold one tensor for each of {', '.join(self._fresh)}, not {len(tensors)}"
            )
        return tensors

    def _check_agreement(self, out: Sequence[Any], dtype: Any) -> None:
        if out and dtype is not None and (own := out[self._fresh.index(self._typed)].dtype) != dtype:
            raise TypeError(f"dtype is {dtype}, but out has {own}")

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

    def _call_numpy(self, given: Mapping[str, Any], tensors: Sequence[Any], dtype: Any) -> list[Array]:
        out = dict(zip(self._fresh, tensors, strict=False))
        arrays = {name: given[name] for name in self._inputs if given[name] is not None} | out
        lists = {t.name: arrays.pop(t.name) for t in self.manifest.operator.lists if t.name in arrays}
        for name, array in arrays.items():
            self._check_array(name, array, OUT if name in out else name)
        for name, members in lists.items():
            self._check_list(name, members)
        refuse_overlap(self.manifest.operator, arrays, out)
        types = {name: array.dtype.name for name, array in out.items()}
        if dtype is not None:
            dtype = _numpy_type(dtype)
            self._check_agreement(tensors, dtype)
            types[self._typed] = dtype.name
        inputs, attrs = self.split(given)
        shapes = {name: array.shape for name, array in out.items()}
        inputs |= {name: join_members(members) for name, members in lists.items()}
        in_lists = {name: tuple(each.shape for each in members) for name, members in lists.items()}
        outputs = self.run(self.build_for(self.manifest.target, ""), inputs, attrs, types, shapes, in_lists)
        for name in outputs.keys() & lists.keys():
            for member, updated in zip(lists[name], outputs[name], strict=True):
                member[...] = updated
        for name in outputs.keys() & arrays.keys():
            arrays[name][...] = outputs[name]
        return [out.get(name, outputs[name]) for name in self._fresh]

    def _check_array(self, name: str, array: Any, label: str) -> None:
        if not isinstance(array, np.ndarray | np.generic):
            found = type(array).__name__
            if self.manifest.operator.has_plain_storage:
                raise TypeError(f"{label} must be a NumPy array or a torch tensor, not {found}")
            reason = "an operator with a tensor list or the format nz takes no torch tensors"
            raise TypeError(f"{label} must be a NumPy array, not {found}: {reason}")
        if name in self._outputs and not array.flags.writeable:
            role = f"{label} is updated in place" if name in self._inputs else "out is written"
            raise ValueError(f"{role}, but the array is read-only")

    def _check_list(self, name: str, members: Any) -> None:
        if not isinstance(members, list | tuple) or not members:
            raise TypeError(f"{name} must be a list of one or more NumPy arrays")
        for index, member in enumerate(members):
            self._check_array(name, member, f"{name}[{index}]")
            if member.dtype != members[0].dtype:
                raise TypeError(f"{name}[{index}] is {member.dtype}, but {name}[0] is {members[0].dtype}")


def _numpy_type(dtype: Any) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype in DTYPES:
        return numpy_dtype(DTYPES[dtype])
    found: np.dtype[Any] = np.dtype(dtype)
    return found
