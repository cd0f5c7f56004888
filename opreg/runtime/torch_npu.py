"""Launch an operator on torch_npu's tensors, on its current stream and in order with its task queue."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch

from ..errors import UserError
from ..values.arrays import Array
from .acl import Acl
from .calling import has_ranks, matching_variants, plan_call
from .errors import UnavailableError
from .launcher import device_tensors, library_refusal, require_soc
from .library import Library
from .manifest import Manifest
from .overlap import footprint, overlaps
from .results import check_out_shapes
from .torch_types import torch_dtype, type_name

# ACL_FORMAT_NCHW, ND and NCDHW: those whose memory is what the strides say.
_PLAIN_FORMATS = (0, 2, 30)
_FORMAT_ND = 2


class NpuLauncher:
    """`build_for(target, soc)` is asked for a build when a device of that SoC is first used.

    With `in_group`, it is one rank of an operator that has several.
    """

    def __init__(self, build_for: Callable[[str, str], Manifest], *, in_group: bool = False) -> None:
        self._build_for = build_for
        self._in_group = in_group
        self._loaded: dict[Any, tuple[Manifest, Library, Acl]] = {}

    def run(
        self,
        device: Any,
        inputs: Mapping[str, Any],
        attrs: Mapping[str, Any],
        types: Mapping[str, str] = {},
        out: Mapping[str, Any] = {},
        *,
        ranks: int = 1,
        join: Callable[[Manifest, Library], int] | None = None,
    ) -> dict[str, Any]:
        """Queue the operator, and return all its outputs. It does not wait for the device.

        `types` are asked of outputs. The kernel writes straight into those tensors of `out` that allow it.
        `join` gives the communicator of the `ranks`.
        """
        import torch_npu

        with torch_npu.npu.device(device):
            manifest, library, _ = self.load(device)
            dtypes = {name: type_name(tensor.dtype) for name, tensor in inputs.items()}
            shapes = {
                name: (ranks,) * self._in_group + tuple(tensor.shape) for name, tensor in inputs.items()
            }
            variants = matching_variants(manifest, {**dtypes, **types})
            call = plan_call(manifest, variants, shapes, attrs, lambda call: library_refusal(library, call))
            communicator = join(manifest, library) if join else None
            tensors = {name: _plain(tensor, torch_npu) for name, tensor in inputs.items()}
            needed = {name: call.binding.shapes[name] or () for name in out}
            check_out_shapes({name: tensor.shape for name, tensor in out.items()}, needed)
            tensors |= {name: each for name, each in out.items() if _is_writable(each, tensors, torch_npu)}
            names = [tensor.name for tensor in manifest.operator.outputs]
            for name in names:
                if name not in tensors and (shape := call.binding.shapes[name]) is not None:
                    dtype = torch_dtype(call.variant.dtypes[name])
                    tensors[name] = torch.empty(shape, dtype=dtype, device=device)
            workspaces = []

            def drained_stream() -> int:
                # torch_npu hands its own launches to a queue that another thread serves. Reading `npu_stream`
                # waits until that queue is empty, so it must come after the last torch call before a launch.
                return int(torch_npu.npu.current_stream(device).npu_stream)

            def allocate(size: int) -> int:
                # The caching allocator reuses memory in stream order, so this may be dropped on return.
                workspaces.append(torch.empty(max(size, 1), dtype=torch.uint8, device=device))
                drained_stream()
                return int(workspaces[-1].data_ptr())

            described = device_tensors(call, {name: tensor.data_ptr() for name, tensor in tensors.items()})
            library.launch(
                described, call.attrs, call.variant.name, drained_stream(), allocate, ranks, communicator
            )
        return {name: tensors[name] for name in names if name in tensors}

    def load(self, device: Any) -> tuple[Manifest, Library, Acl]:
        """The build for a device. Raises UserError or UnavailableError."""
        import torch_npu

        if device not in self._loaded:
            soc = torch_npu.npu.get_device_name(device)
            manifest = self._build_for("npu", soc)
            if has_ranks(manifest.operator):
                if not self._in_group:
                    remedy = "pass this rank's tensors and group=, or NumPy arrays"
                    raise UserError(f"{manifest.operator.name} runs on several ranks", remedy=remedy)
            elif manifest.harness.launcher:
                raise UserError(
                    f"{manifest.operator.name} has a launcher of its own", remedy="pass NumPy arrays"
                )
            require_soc(manifest, soc)
            acl = Acl(manifest)
            if (evidence := acl.evidence()) != "npu":
                raise UnavailableError(f"this build runs with evidence {evidence}, not on the NPU")
            self._loaded[device] = manifest, Library(manifest), acl
        return self._loaded[device]


def tensor_footprint(tensor: Any) -> Array:
    return footprint(tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.element_size())


def _is_writable(tensor: Any, inputs: Mapping[str, Any], torch_npu: Any) -> bool:
    """Whether a kernel can have it as an output: row-major memory that it does not read."""
    if not tensor.is_contiguous() or torch_npu.get_npu_format(tensor) not in _PLAIN_FORMATS:
        return False
    own = tensor_footprint(tensor)
    return not any(overlaps(own, tensor_footprint(each)) for each in inputs.values())


def _plain(tensor: Any, torch_npu: Any) -> Any:
    """Row-major memory, whatever the strides and the private format."""
    if torch_npu.get_npu_format(tensor) not in _PLAIN_FORMATS:
        tensor = torch_npu.npu_format_cast(tensor, _FORMAT_ND)
    return tensor.contiguous()
