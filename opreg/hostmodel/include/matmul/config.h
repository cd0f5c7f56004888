// The compile-time options of a Matmul object. As in CANN, these names are global.
#pragma once

#include <stdint.h>

enum class CubeFormat { ND = 0, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = 8 };
enum class LayoutMode { NONE = 0, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE = 0, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH = 0, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M = 0, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT = 0, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum class DecompressionMode { DECOMP_NONE = 0 };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1,
    ITERATE_MODE_ALL = 2,
    ITERATE_MODE_BATCH = 4,
    ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255
};

// Exactly the fields of CANN 8.5 to 9.1, in their order: assigning any other must fail here as it does there.
struct MatmulConfig {
    bool doNorm = false, doBasicBlock = false, doMultiDataLoad = false;
    uint32_t basicM = 0, basicN = 0, basicK = 0;
    bool intrinsicsCheck = false, isNBatch = false, enVecND2NZ = false, doSpecialBasicBlock = false;
    uint32_t doMTE2Preload = 0;
    uint32_t singleCoreM = 0, singleCoreN = 0, singleCoreK = 0, stepM = 0, stepN = 0, baseMN = 0, singleCoreMN = 0;
    bool enUnitFlag = true;
    bool isPerTensor = false, hasAntiQuantOffset = false, doIBShareNorm = false, doSpecialMDL = false;
    bool enableInit = true;
    BatchMode batchMode = BatchMode::NONE;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true;
    bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse = true, enableL1CacheUB = false, intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableDoubleCache = false, isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false;
    bool enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false, isCO1Shared = false;
    uint32_t sharedCO1BufferSize = 64 * 1024;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false, enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};

struct MatmulShapeParams {
    uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};

struct MatmulQuantParams {
    bool isPerTensor, hasAntiQuantOffset;
};

struct MatmulBatchParams {
    bool isNBatch;
    BatchMode batchMode;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
};

struct MatmulFuncParams {
    bool intrinsicsCheck = false, enVecND2NZ = false, enableDoubleCache = false, enableL1CacheUB = false;
    uint32_t doMTE2Preload = 0;
    IterateOrder iterateOrder = IterateOrder::ORDER_M;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableReuse = true, enableUBReuse = false, isPartialOutput = false, isA2B2Shared = false;
    bool isEnableChannelSplit = false, enableKdimReorderLoad = false, enableL1BankConflictOptimise = false;
    bool enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};

struct MatmulBiasParams {
    bool enableSetBias = true;
};

namespace opreg::host::matmul {

constexpr MatmulConfig Preset(bool MatmulConfig::*mode, bool intrinsicsCheck, bool isNBatch, bool unitFlag)
{
    MatmulConfig config;
    config.*mode = true;
    config.intrinsicsCheck = intrinsicsCheck;
    config.isNBatch = isNBatch;
    config.enUnitFlag = unitFlag;
    return config;
}

constexpr void Apply(MatmulConfig& to, const MatmulShapeParams& from)
{
    to.singleCoreM = from.singleCoreM, to.singleCoreN = from.singleCoreN, to.singleCoreK = from.singleCoreK;
    to.basicM = from.basicM, to.basicN = from.basicN, to.basicK = from.basicK;
}

constexpr void Apply(MatmulConfig& to, const MatmulQuantParams& from)
{
    to.isPerTensor = from.isPerTensor, to.hasAntiQuantOffset = from.hasAntiQuantOffset;
}

constexpr void Apply(MatmulConfig& to, const MatmulBatchParams& from)
{
    to.isNBatch = from.isNBatch, to.batchMode = from.batchMode;
    to.isBiasBatch = from.isBiasBatch, to.bmmOutMode = from.bmmOutMode;
}

constexpr void Apply(MatmulConfig& to, const MatmulFuncParams& from)
{
    to.intrinsicsCheck = from.intrinsicsCheck, to.enVecND2NZ = from.enVecND2NZ;
    to.enableDoubleCache = from.enableDoubleCache, to.enableL1CacheUB = from.enableL1CacheUB;
    to.doMTE2Preload = from.doMTE2Preload, to.iterateOrder = from.iterateOrder, to.scheduleType = from.scheduleType;
    to.enableReuse = from.enableReuse, to.enableUBReuse = from.enableUBReuse;
    to.isPartialOutput = from.isPartialOutput, to.isA2B2Shared = from.isA2B2Shared;
    to.isEnableChannelSplit = from.isEnableChannelSplit, to.enableKdimReorderLoad = from.enableKdimReorderLoad;
    to.enableL1BankConflictOptimise = from.enableL1BankConflictOptimise, to.enableRelu = from.enableRelu;
}

constexpr void Apply(MatmulConfig& to, const MatmulBiasParams& from) { to.enableSetBias = from.enableSetBias; }

}  // namespace opreg::host::matmul

constexpr MatmulConfig GetNormalConfig(bool intrinsicsLimit = false, bool batchLoop = false, bool isVecND2NZ = false,
                                       BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1, bool isMsgReuse = true,
                                       IterateOrder iterateOrder = IterateOrder::UNDEF,
                                       ScheduleType scheduleType = ScheduleType::INNER_PRODUCT, bool enUnitFlag = true,
                                       bool enableMixDualMaster = false, BatchOutMode bmmOutMode = SINGLE_BATCH)
{
    MatmulConfig config = opreg::host::matmul::Preset(&MatmulConfig::doNorm, intrinsicsLimit, batchLoop, enUnitFlag);
    config.enVecND2NZ = isVecND2NZ, config.batchMode = bmmMode, config.enableReuse = isMsgReuse;
    config.iterateOrder = iterateOrder, config.scheduleType = scheduleType;
    config.enableMixDualMaster = enableMixDualMaster, config.bmmOutMode = bmmOutMode;
    return config;
}

constexpr MatmulConfig GetMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false, uint32_t doMTE2Preload = 0,
                                    bool isVecND2NZ = false, bool isPerTensor = false, bool hasAntiQuantOffset = false,
                                    bool enUnitFlag = false, bool isMsgReuse = true, bool enableUBReuse = true,
                                    bool enableL1CacheUB = false, bool enableMixDualMaster = false,
                                    bool enableKdimReorderLoad = false, bool enableL1BankConflictOptimise = false)
{
    MatmulConfig config =
        opreg::host::matmul::Preset(&MatmulConfig::doMultiDataLoad, intrinsicsLimit, batchLoop, enUnitFlag);
    config.doMTE2Preload = doMTE2Preload, config.enVecND2NZ = isVecND2NZ;
    config.isPerTensor = isPerTensor, config.hasAntiQuantOffset = hasAntiQuantOffset;
    config.enableReuse = isMsgReuse, config.enableUBReuse = enableUBReuse, config.enableL1CacheUB = enableL1CacheUB;
    config.enableMixDualMaster = enableMixDualMaster, config.enableKdimReorderLoad = enableKdimReorderLoad;
    config.enableL1BankConflictOptimise = enableL1BankConflictOptimise;
    return config;
}

constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                           uint32_t doMTE2Preload = 0, bool isVecND2NZ = false,
                                           bool isPerTensor = false, bool hasAntiQuantOffset = false)
{
    MatmulConfig config =
        GetMDLConfig(intrinsicsLimit, batchLoop, doMTE2Preload, isVecND2NZ, isPerTensor, hasAntiQuantOffset);
    config.doMultiDataLoad = false, config.doSpecialMDL = true;
    return config;
}

constexpr MatmulConfig GetBasicConfig(uint32_t basicM, uint32_t basicN, uint32_t basicK, bool intrinsicsLimit = false,
                                      bool batchLoop = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1)
{
    MatmulConfig config = opreg::host::matmul::Preset(&MatmulConfig::doBasicBlock, intrinsicsLimit, batchLoop, false);
    config.basicM = basicM, config.basicN = basicN, config.basicK = basicK, config.batchMode = bmmMode;
    return config;
}

constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                            bool isVecND2NZ = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1,
                                            bool isDoubleCache = false, bool enUnitFlag = true)
{
    MatmulConfig config =
        opreg::host::matmul::Preset(&MatmulConfig::doIBShareNorm, intrinsicsLimit, batchLoop, enUnitFlag);
    config.enVecND2NZ = isVecND2NZ, config.batchMode = bmmMode, config.enableDoubleCache = isDoubleCache;
    return config;
}

constexpr MatmulConfig CFG_NORM = GetNormalConfig();
constexpr MatmulConfig CFG_MDL = GetMDLConfig();
constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);
constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();

template <MatmulConfigMode MODE, typename... Params>
constexpr MatmulConfig GetMMConfig(const Params&... params)
{
    static_assert(sizeof...(params) > 0, "GetMMConfig takes at least one set of parameters");
    const MatmulConfig presets[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
    MatmulConfig config = presets[static_cast<int>(MODE)];
    (opreg::host::matmul::Apply(config, params), ...);
    return config;
}

// A field of -1 is read from the run-time tiling.
struct MatmulApiStaticTiling {
    int32_t usedCoreNum = -1, M = -1, N = -1, Ka = -1, Kb = -1;
    int32_t singleCoreM = -1, singleCoreN = -1, singleCoreK = -1, baseM = -1, baseN = -1, baseK = -1;
    int32_t depthA1 = -1, depthB1 = -1, stepM = -1, stepN = -1, isBias = -1, transLength = -1, iterateOrder = -1;
    int32_t shareMode = -1, shareL1Size = -1, shareL0CSize = -1, shareUbSize = -1, stepKa = -1, stepKb = -1;
    int32_t depthAL1CacheUB = -1, depthBL1CacheUB = -1, dbL0A = -1, dbL0B = -1, dbL0C = -1;
    int32_t ALayoutInfoB = -1, ALayoutInfoS = -1, ALayoutInfoN = -1, ALayoutInfoG = -1, ALayoutInfoD = -1;
    int32_t BLayoutInfoB = -1, BLayoutInfoS = -1, BLayoutInfoN = -1, BLayoutInfoG = -1, BLayoutInfoD = -1;
    int32_t CLayoutInfoB = -1, CLayoutInfoS1 = -1, CLayoutInfoN = -1, CLayoutInfoG = -1, CLayoutInfoS2 = -1;
    int32_t BatchNum = -1, mxTypePara = -1;
    MatmulConfig cfg = CFG_NORM;
};
