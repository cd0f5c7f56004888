#include "register/op_impl_registry.h"

namespace optiling {

static ge::graphStatus Tile(gert::TilingContext* context)
{
    context->GetWorkspaceSizes(1)[0] = 16 * 1024 * 1024 + 16 * 16 * sizeof(float);
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Squared).Tiling(Tile);

}  // namespace optiling
