"""What instructions and memory cost on each architecture. The host model makes its estimates from these.

A time is in cycles of the core's clock, and a rate in bytes for each cycle, unless its comment says otherwise. Each
comment names the source:

APX     the tables of theoretical performance in docs/zh/api/附录 of cannmirror/asc-devkit at 0da921b9
BP      examples/01_simd_cpp_api/05_best_practices there: arithmetic on the published profile of the named sample
CAT     docs/en/1_Practice/evaluation/bottleneck_analysis_and_optimization.md in hicann/catlass at 0dfcf9df
CFG     src/platform/platform_config in hicann/runtime at 681ef761
GUIDE   docs/zh/guide/算子实践参考/SIMD算子性能优化 in asc-devkit
KPP     csrc/prof_data/resource910b.cpp in Ascend/mskpp at 065b75cc
OUT     a profile of an add through queues, in hicann/cann-outreach at 4a118c90
SMP     the vector times of Samples/2_Performance/softmax_regbase_story in hicann/cann-samples at a934ed96
fitted  to published task times, as docs/evidence.md describes
guess   nothing published gives it
"""

from __future__ import annotations

from typing import NamedTuple

from .socs import Soc


class Costs(NamedTuple):
    """The defaults are those of Atlas A2 and A3."""

    # The chip.
    hbm_rate: float = 1490  # GB/s that all cores reach together; BP data_copy
    l2_rate: float = 5200  # GB/s; BP data_copy states it
    write_back: float = 1.84  # what a byte written to HBM takes of its rate, against a byte read; fitted
    launch: float = 0.7  # microseconds; fitted
    launch_per_core: float = 0.27  # microseconds; CAT, where a launch on all 72 cores takes 20 to 21

    # The scalar pipe. The kernel's own arithmetic on plain C++ values is not seen.
    issue: float = 3.5  # an instruction of another pipe; BP add, where four and their events take 26
    event_issue: float = 1.5  # a set or a wait; the same
    queue_call: float = 31  # AllocTensor, EnQue, DeQue or FreeTensor; OUT
    scalar_access: float = 11.3  # GetValue or SetValue; BP add
    signal: float = 4  # from one pipe to another; guess
    cross_core_signal: float = 400  # guess: about a write to L2 and a read
    matmul_step: float = 420  # the Matmul library's work for each step along K, in Norm; BP matmul
    matmul_step_mdl: float = 280  # and in MDL
    folded_matmul_step: float = 0.55  # the share that a constant tiling leaves of either; BP matmul

    # The vector pipe. An instruction that is not named takes a cycle for each repeat of 256 bytes (APX).
    vector_latency: float = 22  # before its result can be used; BP add
    least_vector: float = 3  # KPP
    divide32: float = 2  # Div, Exp, Ln and Sqrt; APX
    divide16: float = 4
    multiply_add: float = 2  # MulAddDst; APX
    reduce: float = 7  # of a whole repeat, and of blocks of float16; APX
    gather32: float = 12.8  # APX
    gather16: float = 25.6
    gather_blocks: float = 3  # APX
    gather_mask: float = 2  # APX
    sort: float = 16  # for 32 records; APX
    register_issue: float = 2  # the most arithmetic instructions of a vector function in a cycle (950); APX
    register_latency: float = 6  # before another instruction of that function can use a result; SMP
    bank_groups: int = 16  # BP bank_conflict_ub
    bank_span: int = 65536  # the bytes of UB that one bank of each group holds; the same
    read_write_conflict: float = 1.8  # a repeat that reads and writes one bank; the same

    # The cube. A product of two fractals takes a cycle (APX).
    float_product: float = 2  # of float32, without HF32; APX
    cube_latency: float = 60  # BP matmul
    load_latency: float = 45  # of a copy within the core; BP matmul
    l0a_rate: float = 256  # APX
    l0b_rate: float = 128  # APX
    local_rate: float = 128  # any other copy within the core; CFG

    # One core's copies to and from global memory. A request is the part of a row that lies in one line of 512 bytes.
    copy_interval: float = 21  # BP data_copy
    hit_latency: float = 220  # KPP
    miss_latency: float = 310  # BP add
    write_latency: float = 170  # BP add
    hit_request: float = 2.45  # fitted
    miss_request: float = 7.79  # fitted
    ub_read_rate: float = 110  # from L2; CFG and KPP
    l1_read_rate: float = 170  # from L2; KPP
    nz_read_rate: float = 100  # the same, with the change from ND to NZ; fitted
    miss_rate: float = 48.2  # from HBM, into UB or with the change to NZ; fitted
    write_rate: float = 64  # from UB; CFG
    fixpipe_rate: float = 86  # CFG
    straddle_bytes: int = 512  # a row pays for each aligned piece of this size that it reaches; GUIDE
    sector_bytes: int = 256  # the part of a line that a miss brings into L2; BP data_copy
    queueing: float = 85.3  # a miss's wait when HBM is half busy, which grows as busy / (1 - busy); fitted
    shared_request: float = 0.37  # for each core that asks for the same 128 bytes at once; BP data_copy

    # The median error of task time on left-out samples, by class of kernel. 0 where nothing published judges it.
    least_judged: float = 10  # microseconds for each launch
    vector_error: float = 0.12
    cube_error: float = 0.05
    mixed_error: float = 0.12
    short_error: float = 0


# What is not named here is taken from Atlas A2, for want of a figure.
_ASCEND_950 = Costs(
    hbm_rate=1630,  # BP data_copy
    write_back=1.49,  # fitted
    launch=3,  # BP data_copy, where it is the same for 32 and 64 cores
    launch_per_core=0,
    vector_latency=30,  # BP add
    bank_span=262144,  # the guide to its banks: address bits 5 to 8 pick one of 16
    float_product=8,  # APX
    l0b_rate=256,  # APX
    copy_interval=39,  # BP data_copy
    hit_latency=500,  # BP matmul
    miss_latency=540,  # BP add
    write_latency=400,  # BP matmul
    hit_request=1.23,  # fitted
    miss_request=4.61,  # fitted
    ub_read_rate=100,  # CFG
    l1_read_rate=100,  # CFG
    nz_read_rate=92.8,  # fitted
    miss_rate=51.3,  # fitted
    write_rate=100,  # CFG
    fixpipe_rate=100,  # CFG
    straddle_bytes=64,  # BP data_copy
    sector_bytes=512,  # GUIDE
    queueing=151,  # fitted
    shared_request=0.268,  # fitted
    vector_error=0.05,
    cube_error=0.06,
    mixed_error=0,
    short_error=0.30,
)

_COSTS = {2201: Costs(), 3510: _ASCEND_950}

# MHz (CFG), by the start of a part's name. The longest start that fits counts.
_CLOCKS = {
    "Ascend910": 1800,
    "Ascend910B1": 1850,
    "Ascend910B4": 1500,
    "Ascend910_936": 1500,
    "Ascend910_939": 1850,
    "Ascend950": 1650,
    "Ascend950PR_959": 1800,
    "Ascend950DT_959": 1800,
    "Ascend950DT_95A": 1800,
}


def costs_of(soc: Soc) -> Costs:
    """Those of Atlas A2 stand in for an architecture that has none."""
    return _COSTS.get(soc.arch, Costs())


def costs_text(soc: Soc) -> str:
    """The costs of a SoC that the host model has, in the form in which it and OPREG_COSTS take them."""
    clock = _CLOCKS[max(filter(soc.name.startswith, _CLOCKS), key=len)]
    values = {"megahertz": clock, "l2_bytes": soc.l2_bytes, **_COSTS[soc.arch]._asdict()}
    return ",".join(f"{name}={value}" for name, value in values.items())
