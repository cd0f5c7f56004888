// The stand-in for apace's tiling engine. Its blocks fit the cube's memories; they are not those that apace would pick.
#pragma once

#include <stdint.h>

#include "model/abi.h"

namespace mm {
enum class DataType { DT_FLOAT4_E2M1, DT_FLOAT8_E4M3FN };
enum class BiasDataType { DT_FLOAT };
}  // namespace mm

struct QuantMatmulTilingData {
    uint32_t baseM = 0, baseN = 0, baseK = 0, scaleKL1 = 0;
    uint8_t stepK = 0, nBufferNum = 0, dbL0c = 0;
};

template <mm::DataType, mm::DataType, mm::BiasDataType...>
class QuantMatmulTilingSwat {
public:
    void SetOptimizeEnable(bool) {}

    void GetTilingData(uint64_t m, uint64_t n, uint64_t k, QuantMatmulTilingData& tiling)
    {
        const opreg::host::Soc& soc = opreg::host::UnitSoc();
        tiling.baseM = Base(m, 256, 16);
        tiling.baseN = Base(n, 256, 16);
        tiling.baseK = Base(k, 128, 64);
        tiling.nBufferNum = 2;
        tiling.stepK = 2;
        tiling.scaleKL1 = tiling.stepK * tiling.baseK;
        tiling.dbL0c = 2 * tiling.baseM * tiling.baseN * sizeof(float) <= soc.l0c ? 2 : 1;
    }

private:
    static uint32_t Base(uint64_t size, uint64_t most, uint64_t unit) { return size < most ? (size + unit - 1) / unit * unit : most; }
};
