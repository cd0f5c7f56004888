// The core's identity, the workspace, the scalar unit's helpers and the caches.
#pragma once

#include "copy.h"

namespace AscendC {
enum class SaturationMode : uint8_t { FLOAT, CAST };
}

namespace opreg::host {

struct Identity {
    int64_t index;  // among the cores of its type
    int64_t subBlock;
    int64_t subBlocks;
};

enum class ScalarAtomic : uint8_t { Add, Max, Min, Exchange, CompareAndSwap };

OPREG_API Identity WhoAmI(const Call& call);
OPREG_API int64_t WorkSoFar(const Call& call);
OPREG_API uint8_t*& SystemWorkspace(const Call& call);
OPREG_API uint8_t* UserWorkspace(const Call& call, uint8_t* given);
OPREG_API void ClearSystemWorkspace(const Call& call, const uint8_t* workspace);
OPREG_API void ResetRegisters(const Call& call);
OPREG_API bool& Saturates(const Call& call, AscendC::SaturationMode mode);
OPREG_API void FlushCache(const Call& call, const Ref& tensor, bool everyLine, bool ofGlobalMemory);
// The next scalar access goes straight to global memory.
OPREG_API void BypassCache(const Call& call);
OPREG_API Bits UpdateScalar(const Call& call, ScalarAtomic operation, const Ref& address, Bits value, Bits expected = 0);
OPREG_API Bits ConvertScalar(Bits value, DType from, DType to, RoundMode mode);

template <typename T>
inline Ref RefAt(const __gm__ T* address)
{
    return {reinterpret_cast<uintptr_t>(address), reinterpret_cast<uintptr_t>(address), Memory::GM, kTypeOf<T>};
}

}  // namespace opreg::host

inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }
inline int64_t get_subblockid(OPREG_SITE) { return opreg::host::WhoAmI({"GetSubBlockIdx", site}).subBlock; }
inline int64_t get_subblockdim(OPREG_SITE) { return opreg::host::WhoAmI({"GetSubBlockNum", site}).subBlocks; }

inline GM_ADDR GetSysWorkSpacePtr(OPREG_SITE) { return opreg::host::SystemWorkspace({"GetSysWorkSpacePtr", site}); }

namespace AscendC {

using ::GetSysWorkSpacePtr;

constexpr uint32_t RESERVED_WORKSPACE = 16 * 1024 * 1024;

inline int64_t GetBlockNum() { return block_num; }
inline int64_t GetBlockIdx(OPREG_SITE) { return opreg::host::WhoAmI({"GetBlockIdx", site}).index; }
inline int64_t GetSubBlockIdx(OPREG_SITE) { return get_subblockid(site); }
inline int64_t GetSubBlockNum(OPREG_SITE) { return get_subblockdim(site); }
inline int64_t GetTaskRatio(OPREG_SITE) { return get_subblockdim(site); }
inline int64_t GetTaskRation(OPREG_SITE) { return get_subblockdim(site); }
constexpr int16_t GetDataBlockSizeInBytes() { return 32; }

#ifdef OPREG_SOC
constexpr uint32_t TOTAL_UB_SIZE = opreg::host::kSoc.ub;
constexpr uint32_t TOTAL_L1_SIZE = opreg::host::kSoc.l1;
constexpr uint32_t TOTAL_L0A_SIZE = opreg::host::kSoc.l0a;
constexpr uint32_t TOTAL_L0B_SIZE = opreg::host::kSoc.l0b;
constexpr uint32_t TOTAL_L0C_SIZE = opreg::host::kSoc.l0c;
#endif

// The model has no clock. This counts the core's work, so it grows, but it is no time.
inline int64_t GetSystemCycle(OPREG_SITE) { return opreg::host::WorkSoFar({"GetSystemCycle", site}); }

inline void InitSocState(OPREG_SITE) { opreg::host::ResetRegisters({"InitSocState", site}); }

[[noreturn]] inline void Trap(OPREG_SITE) { opreg::host::Fail({"Trap", site}, opreg::host::Rule::Usage, "the kernel stopped itself"); }

inline void SetSysWorkspaceForce(GM_ADDR workspace, OPREG_SITE) { opreg::host::SystemWorkspace({"SetSysWorkspace", site}) = workspace; }

inline void SetSysWorkspace(GM_ADDR workspace, OPREG_SITE)
{
    if (GetSysWorkSpacePtr(site) == nullptr) {
        SetSysWorkspaceForce(workspace, site);
    }
}

inline GM_ADDR GetUserWorkspace(GM_ADDR workspace, OPREG_SITE) { return opreg::host::UserWorkspace({"GetUserWorkspace", site}, workspace); }

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T, CacheLine entireType, DcciDst dcciDst = DcciDst::CACHELINE_OUT, typename Tensor>
inline void DataCacheCleanAndInvalid(const Tensor& dst, OPREG_SITE)
{
    opreg::host::FlushCache({"DataCacheCleanAndInvalid", site}, RefOf(dst), entireType == CacheLine::ENTIRE_DATA_CACHE,
                            dcciDst != DcciDst::CACHELINE_UB);
}

// Preloading changes speed only.
template <typename T>
inline void DataCachePreload(const GlobalTensor<uint64_t>&, T) {}
inline void ICachePreLoad(int64_t) {}

#define OPREG_SCALAR_ATOMIC(Name, operation)                                                                        \
    template <typename T>                                                                                           \
    inline T Name(__gm__ T* address, T value, OPREG_SITE)                                                           \
    {                                                                                                               \
        return opreg::host::FromBits<T>(opreg::host::UpdateScalar({#Name, site}, opreg::host::ScalarAtomic::operation, \
                                                                  opreg::host::RefAt(address), opreg::host::BitsOf(value))); \
    }
OPREG_SCALAR_ATOMIC(AtomicAdd, Add)
OPREG_SCALAR_ATOMIC(AtomicMax, Max)
OPREG_SCALAR_ATOMIC(AtomicMin, Min)
OPREG_SCALAR_ATOMIC(AtomicExch, Exchange)
#undef OPREG_SCALAR_ATOMIC

template <typename T>
inline T AtomicCas(__gm__ T* address, T value1, T value2, OPREG_SITE)
{
    using namespace opreg::host;
    return FromBits<T>(UpdateScalar({"AtomicCas", site}, ScalarAtomic::CompareAndSwap, RefAt(address), BitsOf(value2), BitsOf(value1)));
}

template <typename T>
inline T ReadGmByPassDCache(__gm__ T* address, OPREG_SITE)
{
    T value;
    opreg::host::BypassCache({"ReadGmByPassDCache", site});
    opreg::host::ReadScalar({"ReadGmByPassDCache", site}, opreg::host::RefAt(address), 0, &value, sizeof value);
    return value;
}

template <typename T>
inline void WriteGmByPassDCache(__gm__ T* address, T value, OPREG_SITE)
{
    opreg::host::BypassCache({"WriteGmByPassDCache", site});
    opreg::host::WriteScalar({"WriteGmByPassDCache", site}, opreg::host::RefAt(address), 0, &value, sizeof value);
}

template <typename T, typename U, RoundMode roundMode>
inline U Cast(T valueIn)
{
    using namespace opreg::host;
    return FromBits<U>(ConvertScalar(BitsOf(valueIn), kTypeOf<T>, kTypeOf<U>, roundMode));
}

template <typename T, typename U, RoundMode roundMode>
inline U ScalarCast(T valueIn) { return Cast<T, U, roundMode>(valueIn); }

inline bfloat16_t ToBfloat16(const float& value) { return value; }
inline bfloat16_t Cast(const float& value) { return value; }
inline float Cast(const bfloat16_t& value) { return value; }
template <typename T>
inline float ToFloat(const T& value) { return value; }

template <int countValue>
inline int64_t GetBitCount(uint64_t valueIn) { return __builtin_popcountll(countValue ? valueIn : ~valueIn); }
template <int countValue>
inline int64_t GetSFFValue(uint64_t valueIn) { return __builtin_ffsll(countValue ? valueIn : ~valueIn) - 1; }
inline int64_t CountLeadingZero(uint64_t valueIn) { return valueIn == 0 ? 64 : __builtin_clzll(valueIn); }
inline int64_t CountBitsCntSameAsSignBit(int64_t valueIn) { return valueIn == 0 || valueIn == -1 ? -1 : __builtin_clrsbll(valueIn); }
template <int countValue>
inline int64_t ScalarGetCountOfValue(uint64_t valueIn) { return GetBitCount<countValue>(valueIn); }
template <int countValue>
inline int64_t ScalarGetSFFValue(uint64_t valueIn) { return GetSFFValue<countValue>(valueIn); }
inline int64_t ScalarCountLeadingZero(uint64_t valueIn) { return CountLeadingZero(valueIn); }

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }

template <typename T, typename U>
using IsSameType = std::is_same<T, U>;
template <bool condition, typename T, typename U>
using Conditional = std::conditional<condition, T, U>;
template <typename T, typename... Types>
constexpr bool SupportType() { return (std::is_same_v<T, Types> || ...); }

namespace Std {
using std::bool_constant, std::integral_constant, std::true_type, std::false_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::is_same, std::is_same_v, std::is_integral, std::is_integral_v, std::is_base_of, std::is_base_of_v;
using std::is_convertible, std::is_convertible_v, std::is_void, std::is_void_v, std::is_pointer, std::is_pointer_v;
using std::remove_cv, std::remove_cv_t, std::remove_reference, std::remove_reference_t;

template <typename T, typename U>
constexpr auto min(const T& a, const U& b) { return a < b ? a : b; }
template <typename T, typename U>
constexpr auto max(const T& a, const U& b) { return a > b ? a : b; }
}  // namespace Std

}  // namespace AscendC
