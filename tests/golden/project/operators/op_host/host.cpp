// Only the declarations bear on the generated source, and nothing runs this file.
#include "register/op_def_registry.h"
#include "tiling.h"

namespace optiling {

static ge::graphStatus TileShift(gert::TilingContext* context)
{
    context->SetBlockDim(1);
    context->SetTilingKey(context->GetOptionalInputShape(1) == nullptr ? 1 : 2);
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

class Shift : public OpDef {
public:
    explicit Shift(const char* name) : OpDef(name)
    {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Attr("scale").AttrType(OPTIONAL).Float(1.0f);
        this->AICore().SetTiling(optiling::TileShift).AddConfig("ascend910b");
    }
};

OP_ADD(Shift);

}  // namespace ops
