// The definition, shape inference and tiling of y = x * scale + bias.
#include <algorithm>

#include "affine_tiling.h"
#include "base/err_msg.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr uint64_t KEY_PLAIN = 1;
constexpr uint64_t KEY_BIAS = 2;

static ge::graphStatus TileAffine(gert::TilingContext* context)
{
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const int64_t cols = shape.GetDim(shape.GetDimNum() - 1);
    const int64_t rows = shape.GetShapeSize() / cols;

    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint64_t ubBytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
    // UB holds a row each of x, bias and y, in blocks of 8 elements.
    const int64_t longest = ubBytes / (3 * sizeof(float)) / 8 * 8;
    if (cols > longest) {
        REPORT_INNER_ERR_MSG("EZ9999", "a row may have %ld elements at most", longest);
        return ge::GRAPH_FAILED;
    }

    AffineTilingData tiling;
    tiling.set_cols(cols);
    tiling.set_rows(rows);
    tiling.set_scale(*context->GetAttrs()->GetFloat(0));
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(std::min<int64_t>(rows, platform.GetCoreNumAiv()));
    context->SetTilingKey(context->GetOptionalInputShape(1) == nullptr ? KEY_PLAIN : KEY_BIAS);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferAffineShape(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

class Affine : public OpDef {
public:
    explicit Affine(const char* name) : OpDef(name)
    {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Attr("scale").AttrType(OPTIONAL).Float(1.0f);
        this->SetInferShape(InferAffineShape);
        this->AICore().SetTiling(optiling::TileAffine).AddConfig("ascend910b");
    }
};

OP_ADD(Affine);

}  // namespace ops
