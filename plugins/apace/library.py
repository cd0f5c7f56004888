"""Finds the user's apace, which is never copied, and tells which generation of headers it has."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from opreg.backend import COMMON_HEADERS, CppCode
from opreg.errors import UserError
from opreg.hookspecs import Context

_IN_CHECKOUT = "mc2/common/op_kernel"
_LAYERS = ("core", "block")
_TILING_HEADERS = ("tiling/matmul_tiling/quant_matmul_tiling.h", "tiling/quant_matmul_tiling_swat.h")
_FRAGMENT_HEADERS = (
    "block/mmad/qmm_mx_block_mmad_fragment.h",
    "block/blaze_ext/gemm/block/qmm_mx_block_mmad_fragment.h",
)
_UDMA_HEADERS = (
    "kernel/all_to_all_quant_matmul/all_to_all_mx_quant_matmul_udma_impl.h",
    "kernel/all_gather_quant_matmul/all_gather_mx_matmul_udma_impl.h",
    "kernel/fusions/all_gather_quant_matmul/all_gather_mx_matmul_udma_impl.h",
)


class Generation(NamedTuple):
    """What has moved between apace's revisions. The defaults are the newest's."""

    layer: str = _LAYERS[0]
    transport: str = "urma"  # only the name that apace's own kernels carry; opreg includes none of them
    tiling: str = _TILING_HEADERS[0]
    bias_type: bool = True  # the tiling engine's third template argument
    fragment_mmad: str = _FRAGMENT_HEADERS[0]

    def __str__(self) -> str:
        return f"apace with {self.layer}/ and {self.transport}"

    @property
    def tiling_header(self) -> str:
        return f"apace/{self.tiling}"

    @property
    def context_header(self) -> str:
        return f"apace/{self.layer}/aiv_comm/collective_comm_context.h"

    @property
    def kernel_headers(self) -> dict[str, str]:
        """In the order of their includes, each with the part of the stand-in that serves it."""
        return {
            "include/tensor_api/tensor.h": "tensors",
            "adv_api/hcomm/hcomm.h": "collectives",
            "blaze/gemm/policy/dispatch_policy.h": "block_mmad",
            "blaze/gemm/block/block_mmad_qbmm_mx.h": "block_mmad",
            f"apace/{self.layer}/aiv_comm/collective_comm_api.h": "collectives",
            f"apace/{self.layer}/aiv_comm/barrier/barrier_ubmem.h": "collectives",
        }

    @property
    def fragment_headers(self) -> dict[str, str]:
        paths = ("basic/fragment_tensor/fragment_tensor_api.h", self.fragment_mmad)
        return {f"apace/{path}": "fragments" for path in paths}

    @property
    def host_headers(self) -> dict[str, str]:
        hccl = ("hccl", "hccl_comm", "hccl_res", "hccl_types", "hccl_rank_graph")
        return {
            **{f"hccl/{name}.h": "hccl" for name in hccl},
            "apace/utils/comm_channel_builder.h": "context",
        }

    @property
    def headers(self) -> dict[str, str]:
        own = {self.tiling_header: "tiling", self.context_header: "context"}
        return self.kernel_headers | self.fragment_headers | self.host_headers | own


def find_apace(context: Context) -> str | None:
    """The folder that holds apace/, or None if there is none. Raises UserError if the user named a wrong one."""
    if given := context.settings.added["apace"]:
        path = posixpath.normpath(given)
        places = [path, f"{path}/{_IN_CHECKOUT}"]
        places += [posixpath.dirname(path) or "."] * (posixpath.basename(path) == "apace")
        if found := next((each for each in places if _layer(context, each)), None):
            return found
        remedy = "name the folder apace, which holds core/aiv_comm or block/aiv_comm, or a checkout of ops-transformer"
        raise UserError(f"apace= names {given}, which is not apace", remedy=remedy)
    return next((each for each in _toolkit_places(context) if _layer(context, each)), None)


def missing(context: Context) -> str:
    """Why a CANN target cannot build without it."""
    looked = ", ".join(_toolkit_places(context))
    return f"apace is not in {looked}: install the ops-transformer package of CANN 9.1 or later, or name it with apace="


def probe_generation(context: Context, parent: str) -> Generation:
    def has(path: str) -> bool:
        return context.exists(f"{parent}/apace/{path}")

    layer = _layer(context, parent) or _LAYERS[0]
    tiling = next(filter(has, _TILING_HEADERS), _TILING_HEADERS[_LAYERS.index(layer)])
    bias_type = tiling == _TILING_HEADERS[0]
    if has(tiling) and not bias_type:
        header = (context.root / parent / "apace" / tiling).read_bytes().decode("utf-8-sig", "replace")
        bias_type = bool(CppCode.of(header).find("mm", "::", "BiasDataType"))
    transport = "udma" if any(map(has, _UDMA_HEADERS)) else "urma"
    fragment_mmad = next(filter(has, _FRAGMENT_HEADERS), _FRAGMENT_HEADERS[_LAYERS.index(layer)])
    return Generation(layer, transport, tiling, bias_type, fragment_mmad)


def include_folders(context: Context, parent: str) -> tuple[list[str], list[str]]:
    """Those of apace and Blaze, and those of the tensor API. A checkout has only apace, and the toolkit the rest."""
    blaze = next(
        (each for each in (parent, *_toolkit_places(context)) if context.exists(f"{each}/blaze")), parent
    )
    tensors = [f"{blaze}/{name}" for name in ("tensor_api/include", "tensor_api")]
    return list(dict.fromkeys([parent, f"{parent}/apace", blaze])), list(filter(context.exists, tensors))


def _toolkit_places(context: Context) -> list[str]:
    root = context.toolchain.roots.get("cann")
    return [f"{root}/{place}" for place in COMMON_HEADERS] if root else []


def _layer(context: Context, parent: str) -> str | None:
    return next((layer for layer in _LAYERS if context.exists(f"{parent}/apace/{layer}/aiv_comm")), None)
