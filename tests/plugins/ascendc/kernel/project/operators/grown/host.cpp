#include "register/op_impl_registry.h"
#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(Length)
TILING_DATA_FIELD_DEF(int64_t, n);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(Grown, Length)

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const int64_t n = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    const bool wide = n >= 20000 && n % 64 == 0;
    Length data;
    data.set_n(n);
    data.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(data.GetDataSize());
    context->SetTilingKey(wide ? 2 : 1);
    context->SetBlockDim(wide ? 8 : 4);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Grown).Tiling(Tile);

}  // namespace optiling
