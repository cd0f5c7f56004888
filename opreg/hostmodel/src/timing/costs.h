// What things cost on one SoC. opreg/hardware/costs.py has the values, their units and their sources.
#pragma once

#include <string>

namespace opreg::host::timing {

// clang-format off
#define OPREG_COST_NAMES(X)                                                                                         \
    X(megahertz) X(l2_bytes) X(hbm_rate) X(l2_rate) X(launch) X(launch_per_core)                                    \
    X(issue) X(event_issue) X(queue_call) X(scalar_access) X(signal) X(cross_core_signal)                           \
    X(matmul_step) X(matmul_step_mdl) X(folded_matmul_step)                                                         \
    X(vector_latency) X(least_vector) X(divide32) X(divide16) X(multiply_add) X(reduce) X(gather32) X(gather16)     \
    X(gather_blocks) X(gather_mask) X(sort) X(bank_groups) X(bank_span) X(read_write_conflict)                      \
    X(cube_latency) X(float_product) X(load_latency) X(l0a_rate) X(l0b_rate) X(local_rate)                          \
    X(copy_interval) X(hit_latency) X(miss_latency) X(write_latency) X(hit_request) X(miss_request)                 \
    X(ub_read_rate) X(l1_read_rate) X(nz_read_rate) X(miss_rate) X(write_rate) X(fixpipe_rate) X(write_back)        \
    X(queueing) X(straddle_bytes) X(sector_bytes) X(shared_request) X(register_issue) X(register_latency)           \
    X(least_judged) X(vector_error) X(cube_error) X(mixed_error) X(short_error)
// clang-format on

struct Costs {
#define OPREG_COST_FIELD(name) double name = 0;
    OPREG_COST_NAMES(OPREG_COST_FIELD)
#undef OPREG_COST_FIELD

    // Takes `name=value` pairs with commas between them. Returns what is wrong with them, or nothing.
    std::string Update(const std::string& pairs);
};

}  // namespace opreg::host::timing
