// atvoss's tiling of reductions, with the names of opbase's header. It compiles, and refuses when it is called.
#pragma once

#include <vector>

#include "ascendc/host_api/tiling/template_argument.h"
#include "exe_graph/runtime/tiling_context.h"
#include "op_common/atvoss/reduce/reduce_tiling_data.h"
#include "op_common/atvoss/refusal.h"
#include "op_common/atvoss/util/dag.h"
#include "op_common/log/log.h"
#include "op_common/op_host/util/platform_util.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

#define GEN_REDUCE_TILING_KEY(result, key, ...)                                                       \
    result = GET_TPL_TILING_KEY(key.isContiguous, key.batchInvariant, key.patternID, key.loopARCount, \
                                key.loopInnerARCount, __VA_ARGS__)

namespace Ops::Base {

using namespace optiling;
using namespace ReduceOpTmpl;

constexpr uint64_t WORKSPACE_SIZE = 16 << 20;
constexpr uint64_t BASIC_BLOCK = 64 << 10;
constexpr uint64_t POST_BUF_SIZE = 8 << 10;
constexpr uint64_t CACHE_BUF_SIZE = 16 << 10;

struct ReduceOpCompileInfo {
    uint64_t vectorCoreNum = 0, ubSize = 0, cacheLineSize = 0, ubBlockSize = 0, vRegSize = 0;
};

struct ReduceOpInputParam {
    uint32_t reservedSize = 0, reservedNode = 0;
    bool isTailAOne = false;
    ge::DataType inputDtype = ge::DT_UNDEFINED;
    ge::DataType promoteDtpye = ge::DT_UNDEFINED;  // opbase spells it so
    std::vector<int64_t> axes, shape, dimStrides;
};

struct ReduceTilingKey {
    uint32_t patternID = 0, loopARCount = 0, loopInnerARCount = 0;
    bool isContiguous = true;
    bool batchInvariant = false;
};

namespace ReduceOpTmpl {

inline ge::graphStatus GetInputDtype(gert::TilingContext*, int32_t, ge::DataType&)
{
    opreg::host::RefuseAtvoss("ReduceOpTmpl::GetInputDtype");
}

inline ge::graphStatus GetInputShape(gert::TilingContext*, int32_t, std::vector<int64_t>&)
{
    opreg::host::RefuseAtvoss("ReduceOpTmpl::GetInputShape");
}

template <class... Rest>
ge::graphStatus GetInputParam(gert::TilingContext*, ReduceOpInputParam&, int32_t, Rest&&...)
{
    opreg::host::RefuseAtvoss("ReduceOpTmpl::GetInputParam");
}

}  // namespace ReduceOpTmpl

template <class Dag = void, class... Rest>
ge::graphStatus Tiling4ReduceOp(gert::TilingContext*, ReduceOpInputParam&, ReduceTilingKey&, Rest...)
{
    opreg::host::RefuseAtvoss("Tiling4ReduceOp");
}

}  // namespace Ops::Base
