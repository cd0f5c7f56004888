"""Run an operator with `ranks` as one rank of a torch process group, on this rank's own tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import torch
import torch.distributed as dist

from .calling import matching_variants, plan_call, python_errors
from .communicator import join_ranks, new_root_info
from .exclusive import exclusive_call
from .launcher import AclLauncher
from .library import Library
from .manifest import Manifest
from .torch_kernels import as_array
from .torch_npu import NpuLauncher
from .torch_types import torch_dtype, type_name


class GroupLauncher:
    """`build_for(target, soc)` is asked for a build when a device is first used."""

    def __init__(self, build_for: Callable[[str, str], Manifest]) -> None:
        self._build_for = build_for
        self._npu = NpuLauncher(build_for, in_group=True)
        self._host: AclLauncher | None = None

    def run(
        self, group: Any, inputs: Mapping[str, Any], attrs: Mapping[str, Any]
    ) -> tuple[dict[str, Any], str]:
        """This rank's outputs, and the evidence. Every rank of the group must make the same call."""
        if not isinstance(group, dist.ProcessGroup):
            remedy = "pass torch.distributed.group.WORLD, or a group that this rank is in"
            raise TypeError(f"group must be a ProcessGroup, not {type(group).__name__}; {remedy}")
        for name, tensor in inputs.items():
            if not isinstance(tensor, torch.Tensor):
                raise TypeError(f"with a group, {name} must be a torch tensor, not {type(tensor).__name__}")
            if tensor.requires_grad and torch.is_grad_enabled():
                raise ValueError(f"a call with a group has no gradient, and {name} requires one; detach it")
        device, *others = {tensor.device for tensor in inputs.values()}
        if others or device.type not in ("cpu", "npu"):
            places = ", ".join(f"{name} is on {tensor.device}" for name, tensor in inputs.items())
            raise ValueError(f"the tensors must all be on the cpu or on one npu, but {places}")
        with python_errors():
            if device.type == "npu":
                outputs = self._npu.run(
                    device,
                    inputs,
                    attrs,
                    ranks=group.size(),
                    join=lambda *build: _communicator(group, device, *build),
                )
                return outputs, "npu"
            return self._on_host(group, inputs, attrs)

    def _on_host(
        self, group: Any, inputs: Mapping[str, Any], attrs: Mapping[str, Any]
    ) -> tuple[dict[str, Any], str]:
        manifest = self._build_for("host", "")
        variants = matching_variants(manifest, {name: type_name(each.dtype) for name, each in inputs.items()})
        shapes = {name: (group.size(), *each.shape) for name, each in inputs.items()}
        with exclusive_call():
            launcher = self._host = self._host or AclLauncher(manifest)
            call = plan_call(manifest, variants, shapes, attrs, launcher.refusal)
            dtypes = call.variant.dtypes
            outputs = {}
            for name in (tensor.name for tensor in manifest.operator.outputs):
                if name in inputs:
                    outputs[name] = inputs[name].clone(memory_format=torch.contiguous_format)
                elif (shape := call.binding.shapes[name]) is not None:
                    outputs[name] = torch.zeros(shape, dtype=torch_dtype(dtypes[name]), device="cpu")
            launcher.communicator = _communicator(group, torch.device("cpu"), manifest, launcher.library)
            launcher.run(
                call,
                {name: as_array(each.contiguous(), dtypes[name]) for name, each in inputs.items()},
                {name: as_array(each, dtypes[name]) for name, each in outputs.items()},
            )
            return outputs, launcher.evidence()


@cache
def _communicators(group: Any, device: Any) -> dict[int | None, int]:
    """By the size of their window. They last as long as the process."""
    return {}


def _communicator(group: Any, device: Any, manifest: Manifest, library: Library) -> int:
    """Not the group's own, whose buffer torch's collectives use from another stream."""
    made = _communicators(group, device)
    window = next(iter(manifest.facts.values())).get("window_bytes")
    if window not in made:
        root = [new_root_info(library) if group.rank() == 0 else b""]
        dist.broadcast_object_list(root, dist.get_global_rank(group, 0), group)
        made[window] = join_ranks(library, root[0], group.size(), group.rank())
        # No rank may launch before all have opened their channels.
        dist.barrier(group)
    return made[window]
