#include "register/op_impl_registry.h"
#include "register/tilingdata_base.h"

namespace optiling {

constexpr uint32_t PAIR = 2;
#define TERMS (PAIR + 1)

BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF_ARR(uint16_t, TERMS, terms);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(Long)
TILING_DATA_FIELD_DEF(uint8_t, n);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF(uint16_t, last);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(Short)
TILING_DATA_FIELD_DEF(int64_t, n);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(InnerOp, Inner)
REGISTER_TILING_DATA_CLASS(Keyed, Short)
REGISTER_TILING_DATA_CLASS(Keyed_10000000000000000001, Long)

template <typename Data>
static void Save(gert::TilingContext* context, Data& data)
{
    data.set_n(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
    data.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(data.GetDataSize());
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const int64_t n = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    Short brief;
    Long full;
    uint16_t terms[TERMS] = {1, 20, 300};
    full.inner.set_terms(terms);
    full.set_last(4000);
    n < 10 ? Save(context, brief) : Save(context, full);
    context->SetTilingKey(n < 10 ? 5 : 10000000000000000001UL);
    context->SetBlockDim(n != 13);
    return full.GetDataSize() == 24 ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

IMPL_OP_OPTILING(Keyed).Tiling(Tile);

}  // namespace optiling
