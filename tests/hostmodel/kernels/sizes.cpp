// What host code is told about temporary space and the platform.
#include "tiling/tiling_api.h"

extern "C" void run_sizes(void*, uint32_t* y, int64_t)
{
    using namespace AscendC;
    const ge::Shape shape({8, 128});
    GetErfMaxMinTmpSize(shape, 2, false, y[0], y[1]);
    GetSinMaxMinTmpSize(shape, 4, true, y[2], y[3]);
    GetExpMaxMinTmpSize(shape, 2, false, y[4], y[5]);
    GetPowerMaxMinTmpSize(shape, ge::Shape({1}), false, 4, false, y[6], y[7]);
    GetCumSumMaxMinTmpSize(shape, 2, true, false, y[8], y[9]);
    GetReduceSumMaxMinTmpSize(shape, ge::DT_FLOAT, ReducePattern::AR, true, false, y[10], y[11]);
    y[12] = GetSoftMaxMaxTmpSize(shape, 4, false);
    y[13] = GetSoftMaxMinTmpSize(shape, 4, false);
    optiling::SoftMaxTiling tiling;
    SoftMaxTilingFunc(shape, 4, 3 * y[13], tiling);
    y[14] = tiling.get_splitM();
    y[15] = tiling.get_tailM();
    const auto* platform = platform_ascendc::PlatformAscendCManager::GetInstance();
    uint64_t ubBytes = 0;
    platform->GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
    y[16] = ubBytes;
    y[17] = platform->GetCoreNumAiv();
    y[18] = GetSoftMaxFlashV2MinTmpSize(shape, 4, 4, true);
    SoftMaxFlashV2TilingFunc(shape, 4, 4, 3 * y[18], tiling, true);
    y[19] = tiling.get_splitM();
    GetDeepNormMaxMinTmpSize(ge::Shape({1, 8, 64}), 2, false, false, y[20], y[21]);
    GetNormalizeMaxMinTmpSize(ge::Shape({8, 64}), 2, 2, false, true, false, y[22], y[23]);
}
