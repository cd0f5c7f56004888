// The host's classes that compute a Matmul's run-time tiling.
// Their tilings are legal and honour what was fixed, but the search is opreg's own: CANN's may choose other sizes.
#pragma once

// Programs rely on CANN's header to bring these.
#include <iostream>
#include <string>

#include "../matmul/request.h"
#include "../register/tilingdata_base.h"
#include "host_constants.h"
#include "platform/platform_ascendc.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(TCubeTiling)
#define OPREG_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name);
OPREG_CUBE_TILING_FIELDS(OPREG_FIELD)
#undef OPREG_FIELD
END_TILING_DATA_DEF;

}  // namespace optiling

namespace matmul_tiling {

enum class DataType : int32_t {
    DT_FLOAT = 0, DT_FLOAT16 = 1, DT_INT8 = 2, DT_INT32 = 3, DT_UINT8 = 4, DT_BF16 = 27, DT_INT4 = 29,
    DT_BFLOAT16 = 33, DT_HIFLOAT8 = 34, DT_FLOAT8_E4M3FN = 35, DT_FLOAT8_E5M2 = 36, DT_FLOAT4_E2M1 = 37,
    DT_FLOAT8_E8M0 = 38, DT_FLOAT4_E1M2 = 39, DT_INT16 = 6, DT_UINT16 = 7, DT_UINT32 = 8, DT_INT64 = 9, DT_UINT64 = 10,
    DT_DOUBLE = 11, DT_BOOL = 12, DT_UNDEFINED = 28, DT_MAX = 40
};
enum class TPosition : int32_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX
};
enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = 8 };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32, MXMODE };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion;
    uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};

struct MatmulConfigParams {
    MatmulConfigParams(int32_t type = 1, bool cacheUb = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                       MatrixTraverse order = MatrixTraverse::NOSET, bool vectorNd2Nz = false)
        : mmConfigType(type), enableL1CacheUB(cacheUb), scheduleType(schedule), traverse(order), enVecND2NZ(vectorNd2Nz) {}

    int32_t mmConfigType;
    bool enableL1CacheUB;
    ScheduleType scheduleType;
    MatrixTraverse traverse;
    bool enVecND2NZ;
};

// Every setter returns 0, and GetTiling returns -1 if no tiling fits. A size of -1 is left to the search.
class MatmulApiTilingBase {
public:
    MatmulApiTilingBase() { request_.soc = opreg::host::UnitSoc(); }
    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC&) : MatmulApiTilingBase() {}
    explicit MatmulApiTilingBase(const PlatformInfo& platform) : MatmulApiTilingBase()
    {
        SetBufferSpace(platform.l1Size, platform.l0CSize);
    }
    virtual ~MatmulApiTilingBase() = default;

    int32_t SetAType(TPosition pos, CubeFormat, DataType type, bool isTrans = false) { return SetType(0, pos, type, isTrans); }
    int32_t SetBType(TPosition pos, CubeFormat, DataType type, bool isTrans = false) { return SetType(1, pos, type, isTrans); }
    int32_t SetCType(TPosition pos, CubeFormat, DataType type) { return SetType(2, pos, type, false); }
    int32_t SetBiasType(TPosition pos, CubeFormat, DataType type) { return SetType(3, pos, type, false); }
    int32_t SetShape(int32_t m, int32_t n, int32_t k) { return Set(request_.shape, m, n, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb)
    {
        request_.kb = kb;
        return Set(request_.whole, m, n, ka);
    }
    int32_t EnableBias(bool isBias = false) { return request_.bias = isBias, 0; }
    int32_t SetBias(bool isBias = false) { return EnableBias(isBias); }
    int32_t SetDequantType(DequantType type) { return request_.scales = type == DequantType::TENSOR, 0; }
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return Set(request_.base, m, n, k); }
    int32_t SetSplitRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1,
                          int32_t minK = -1)
    {
        return Set(request_.mostBase, maxM, maxN, maxK) | Set(request_.leastBase, minM, minN, minK);
    }
    int32_t SetBufferSpace(int32_t l1Size = -1, int32_t l0CSize = -1, int32_t /* ubSize */ = -1, int32_t btSize = -1)
    {
        opreg::host::Soc& soc = request_.soc;
        soc.l1 = l1Size > 0 ? l1Size : soc.l1;
        soc.l0c = l0CSize > 0 ? l0CSize : soc.l0c;
        soc.bias = btSize > 0 ? btSize : soc.bias;
        return 0;
    }
    int32_t SetTraverse(MatrixTraverse traverse) { return request_.order = static_cast<int32_t>(traverse) - 1, 0; }
    void SetMatmulConfigParams(const MatmulConfigParams& params)
    {
        request_.threeByThree = params.scheduleType == ScheduleType::N_BUFFER_33;
        if (params.traverse != MatrixTraverse::NOSET) {
            SetTraverse(params.traverse);
        }
    }
    void SetMatmulConfigParams(int32_t type = 1, bool cacheUb = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                               MatrixTraverse traverse = MatrixTraverse::NOSET, bool vectorNd2Nz = false)
    {
        SetMatmulConfigParams(MatmulConfigParams(type, cacheUb, schedule, traverse, vectorNd2Nz));
    }
    int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) { return SetLayout(0, {b, s, n, g, d}); }
    int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) { return SetLayout(1, {b, s, n, g, d}); }
    int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) { return SetLayout(2, {b, s, n, g, d}); }
    int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k)
    {
        return SetALayout(batchA, m, 1, 1, k) | SetBLayout(batchB, n, 1, 1, k) |
               SetCLayout(batchA > batchB ? batchA : batchB, m, 1, 1, n);
    }
    int32_t SetBatchNum(int32_t batch) { return request_.batches = batch, 0; }
    int32_t SetMadType(MatrixMadType type) { return request_.mx = type == MatrixMadType::MXMODE, 0; }
    int32_t SetSparse(bool isSparse = false) { return request_.sparse = isSparse, 0; }
    // These only steer CANN's search.
    int32_t SetScaleAType(TPosition, CubeFormat, bool = false) { return 0; }
    int32_t SetScaleBType(TPosition, CubeFormat, bool = false) { return 0; }
    int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }

    // This search never lays L1 out for it.
    bool EnableL1BankConflictOptimise() const { return false; }

    int32_t GetBaseM() const { return found_.baseM; }
    int32_t GetBaseN() const { return found_.baseN; }
    int32_t GetBaseK() const { return found_.baseK; }

    int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling)
    {
        if (!opreg::host::matmul::FindTiling(request_, found_)) {
            return -1;
        }
        tiling = found_;
        return 0;
    }

    int64_t GetTiling(optiling::TCubeTiling& tiling)
    {
        const int64_t status = GetTiling(found_);
#define OPREG_FIELD(name) tiling.set_##name(found_.name);
        OPREG_CUBE_TILING_FIELDS(OPREG_FIELD)
#undef OPREG_FIELD
        return status;
    }

protected:
    static int32_t Set(int64_t (&sizes)[3], int32_t m, int32_t n, int32_t k) { return sizes[0] = m, sizes[1] = n, sizes[2] = k, 0; }

    int32_t SetLayout(int role, const opreg::host::matmul::BatchAxes& axes) { return request_.layouts[role] = axes, 0; }

    int32_t SetType(int role, TPosition position, DataType type, bool transposed)
    {
        const bool wide = type == DataType::DT_FLOAT || type == DataType::DT_INT32;
        const bool narrow = type == DataType::DT_FLOAT16 || type == DataType::DT_BF16 || type == DataType::DT_BFLOAT16;
        request_.bytes[role] = wide ? 4 : narrow ? 2 : 1;
        request_.transposed[role] = transposed;
        request_.local[role] = position != TPosition::GM;
        return 0;
    }

    opreg::host::matmul::Request request_;
    AscendC::tiling::TCubeTiling found_;
};

class MatmulApiTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

// This search gives one core all the batches.
class BatchMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t SetDim(int32_t dim) { return request_.cores = dim, 0; }
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return Set(request_.single, m, n, k); }
    int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) { return Set(request_.alignment, m, n, k); }
    int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1,
                           int32_t minK = -1)
    {
        return Set(request_.mostSingle, maxM, maxN, maxK) | Set(request_.leastSingle, minM, minN, minK);
    }
    // It allows K to be split. This search splits it only where SetSingleShape says so.
    void EnableMultiCoreSplitK(bool) {}
    void SetSplitK(bool) {}

    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const
    {
        return m = found_.singleCoreM, n = found_.singleCoreN, k = found_.singleCoreK, 0;
    }

    int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim) const
    {
        if (found_.usedCoreNum == 0) {
            return -1;
        }
        mDim = (request_.Size(0) + found_.singleCoreM - 1) / found_.singleCoreM;
        nDim = (request_.Size(1) + found_.singleCoreN - 1) / found_.singleCoreN;
        return dim = found_.usedCoreNum, 0;
    }
};

struct SysTilingTempBufSize {
    int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

}  // namespace matmul_tiling

namespace opreg::host::matmul {

// Sizes only grow, so one struct can gather the needs of several tilings.
inline int32_t GrowSizes(matmul_tiling::SysTilingTempBufSize& sizes, int32_t ub, int32_t transLength, int32_t l1, int32_t l0c)
{
    const int32_t needed = ub > 2 * transLength ? ub : 2 * transLength;
    sizes.ubSize = needed > sizes.ubSize ? needed : sizes.ubSize;
    sizes.l1Size = l1 > sizes.l1Size ? l1 : sizes.l1Size;
    sizes.l0cSize = l0c > sizes.l0cSize ? l0c : sizes.l0cSize;
    return 0;
}

}  // namespace opreg::host::matmul

#define OPREG_TMP_BUF_SIZE(Name)                                                                                        \
    inline int32_t Name(optiling::TCubeTiling& t, matmul_tiling::SysTilingTempBufSize& bufSize)                         \
    {                                                                                                                   \
        return opreg::host::matmul::GrowSizes(bufSize, t.get_shareUbSize(), t.get_transLength(), t.get_shareL1Size(),   \
                                              t.get_shareL0CSize());                                                    \
    }                                                                                                                   \
    inline int32_t Name##V2(AscendC::tiling::TCubeTiling& t, matmul_tiling::SysTilingTempBufSize& bufSize)              \
    {                                                                                                                   \
        return opreg::host::matmul::GrowSizes(bufSize, t.shareUbSize, t.transLength, t.shareL1Size, t.shareL0CSize);    \
    }
OPREG_TMP_BUF_SIZE(MatmulGetTmpBufSize)
OPREG_TMP_BUF_SIZE(MultiCoreMatmulGetTmpBufSize)
OPREG_TMP_BUF_SIZE(BatchMatmulGetTmpBufSize)
#undef OPREG_TMP_BUF_SIZE
