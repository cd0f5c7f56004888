// Exposes the pipeline's tiling to ctypes.
#define GM_ADDR unsigned char*
#include "opreg_apace/planning.h"

extern "C" void plan(const int64_t* in, uint64_t* out)
{
    const auto p = opreg::apace::PlanPipeline(in[0], in[1], in[2], in[3], {in[4], in[5], in[6]}, in[7]);
    out[0] = p.headRows, out[1] = p.tiles, out[2] = p.slots, out[3] = p.slotBytes;
}
