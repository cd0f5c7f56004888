// What ops-nn's matmuls and convolutions call in libophost_comm_legacy.so, which is closed and which opreg does not
// link. The signatures are those in ops-nn's common/inc/op_host: op_cache_tiling.h, runtime_kb_api.h, tbe_tiling_api.h,
// register/tuning_tiling_registry.h and register/tuning_bank_key_registry.h. The definitions are weak, as the
// operator's own sources may have some.
#ifndef OPREG_OP_HOST_LEGACY_LIBRARY_H
#define OPREG_OP_HOST_LEGACY_LIBRARY_H

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace gert {
class TilingContext;
class TilingParseContext;
}  // namespace gert

namespace ge {
class AscendString;
}

namespace tuningtiling {
class TuningTilingDef;
}

#pragma GCC visibility push(hidden)

namespace optiling {

struct BatchmatmulCompileParas;
struct BatchmatmulRunParas;
class CacheTilingData;
struct QuantBatchMatmulRunParas;
struct WeightQuantBatchMatmulCacheTilingParas;
struct WeightQuantBatchMatmulCacheTilingData;
struct Conv3dBackpropV2TBETilingData;
enum class QbmmType : uint32_t;
enum OpTypeV2 : size_t;

// These prepare GenTiling, which most calls do not reach.
[[gnu::weak]] bool TilingPrepareForOpCache(gert::TilingContext*)
{
    return true;
}
[[gnu::weak]] bool TilingPrepareForOpCache(gert::TilingParseContext*)
{
    return true;
}

// WeightQuantBatchMatmulV2 takes false as a reason to try another tiling. MatMulV3 would go on with an empty one.
[[gnu::weak]] bool GenTiling(const std::string& opType, const BatchmatmulCompileParas&, BatchmatmulRunParas&,
                             CacheTilingData&, gert::TilingContext*)
{
    if (opType == "WeightQuantBatchMatmulV2") {
        return false;
    }
    throw std::runtime_error("this call needs GenTiling, of CANN's closed libophost_comm_legacy.so");
}

// This is ops-nn's own answer where the library is missing (common/src/op_host/op_cache_tiling.cpp).
[[gnu::weak]] bool CheckSupportConditionQbmm(QbmmType, QuantBatchMatmulRunParas&, uint64_t, bool)
{
    return false;
}

// So is this. Its callers then compute a tiling of their own.
[[gnu::weak]] bool GenWqbmmTiling(const std::string&, const WeightQuantBatchMatmulCacheTilingParas&,
                                  WeightQuantBatchMatmulCacheTilingData&)
{
    return false;
}

[[gnu::weak]] bool GetTbeTiling(gert::TilingContext*, Conv3dBackpropV2TBETilingData&, OpTypeV2)
{
    throw std::runtime_error("this call needs GetTbeTiling, of CANN's closed libophost_comm_legacy.so");
}

}  // namespace optiling

namespace tuningtiling {

// Only the bank would use a class that is registered here.
class TuningTilingClassFactory {
public:
    static void RegisterTilingData(const ge::AscendString&, std::shared_ptr<TuningTilingDef> (*)());
};

[[gnu::weak]] void TuningTilingClassFactory::RegisterTilingData(const ge::AscendString&,
                                                                std::shared_ptr<TuningTilingDef> (*)())
{
}

// Nor does anything else call the functions that make the bank's keys.
using ConvertKey = std::function<bool(const gert::TilingContext*, std::shared_ptr<void>&, size_t&)>;
using ParseKey = std::function<bool(const std::shared_ptr<void>&, size_t, ge::AscendString&)>;
using LoadKey = std::function<bool(std::shared_ptr<void>&, size_t&, const ge::AscendString&)>;

class OpBankKeyFuncRegistry {
public:
    OpBankKeyFuncRegistry(const ge::AscendString&, const ConvertKey&);
    OpBankKeyFuncRegistry(const ge::AscendString&, const ParseKey&, const LoadKey&);
};

[[gnu::weak]] OpBankKeyFuncRegistry::OpBankKeyFuncRegistry(const ge::AscendString&, const ConvertKey&) {}
[[gnu::weak]] OpBankKeyFuncRegistry::OpBankKeyFuncRegistry(const ge::AscendString&, const ParseKey&, const LoadKey&) {}

class OpBankKeyFuncRegistryV2 {
public:
    OpBankKeyFuncRegistryV2(const ge::AscendString&, const ConvertKey&);
    OpBankKeyFuncRegistryV2(const ge::AscendString&, const ParseKey&, const LoadKey&);
};

[[gnu::weak]] OpBankKeyFuncRegistryV2::OpBankKeyFuncRegistryV2(const ge::AscendString&, const ConvertKey&) {}
[[gnu::weak]] OpBankKeyFuncRegistryV2::OpBankKeyFuncRegistryV2(const ge::AscendString&, const ParseKey&, const LoadKey&)
{
}

}  // namespace tuningtiling

namespace RuntimeKb {

// The bank holds the tilings that AOE has tuned, and is empty here.
[[gnu::weak]] uint32_t QueryBank(const void*, size_t, const std::string&, const std::string&, uint32_t,
                                 std::shared_ptr<tuningtiling::TuningTilingDef>&)
{
    constexpr uint32_t NO_SUCH_KEY = 1;
    return NO_SUCH_KEY;
}

}  // namespace RuntimeKb

#pragma GCC visibility pop

#endif
