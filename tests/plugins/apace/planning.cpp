// Exposes the pipeline's tiling to ctypes.
#define GM_ADDR unsigned char*
#include "opreg_apace/planning.h"

#include <cstring>
#include <stdexcept>

extern "C" void plan(const int64_t* in, uint64_t* out)
{
    const auto p = opreg::apace::PlanPipeline(in[0], in[1], in[2], in[3], {in[4], in[5], in[6]}, in[7]);
    out[0] = p.headRows, out[1] = p.tiles, out[2] = p.slots, out[3] = p.slotBytes;
}

namespace {
int searches = 0;

struct Chosen {
    uint32_t baseM, baseN = 16, baseK = 128, scaleKL1 = 128, stepK = 1, nBufferNum = 2, dbL0c = 1;
};

// It throws as apace's CHECK_COND does.
struct Engine {
    void SetOptimizeEnable(bool) {}
    void GetTilingData(uint64_t m, uint64_t, uint64_t, Chosen& chosen)
    {
        ++searches;
        chosen.baseM = m != 13 ? m : throw std::runtime_error("no base shape");
    }
};
}  // namespace

extern "C" void find(int64_t rows, int64_t n, int64_t* out, char* message)
{
    static opreg::apace::MatmulPlans<Engine, Chosen> plans;
    OpregCall call{};
    opreg::apace::MatmulTiling tiling{};
    out[0] = plans.Find({&call}, rows, n, 128, 1, false, 1 << 19, tiling);
    out[1] = tiling.baseM, out[2] = tiling.n, out[3] = searches;
    strcpy(message, call.message);
}
