#include "graph/operator.h"
#include "register/op_def_registry.h"

namespace ops {

// The attr chooses a way to crash.
static ge::graphStatus Infer(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    const bool reads = *context->GetAttrs()->GetInt(0) == 1;
    return reads && *context->GetInputTensor(0)->GetData<float>() < 0 ? ge::GRAPH_FAILED : ge::GRAPH_SUCCESS;
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    if (*context->GetAttrs()->GetInt(0) == 2) {
        abort();
    }
    return context->SetBlockDim(1);
}

class Adopted : public OpDef {
public:
    explicit Adopted(const char* name) : OpDef(name)
    {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Attr("dtype").AttrType(REQUIRED).Int();
        this->Attr("axis").AttrType(OPTIONAL).Int(0);
        this->SetInferShape(Infer);
        this->AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};

OP_ADD(Adopted);

}  // namespace ops
