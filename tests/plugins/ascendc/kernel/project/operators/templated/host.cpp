#include "infershape_elewise_util.h"
#include "log/log.h"
#include "register/op_def_registry.h"
#include "shared.h"
#include "util/const_util.h"
#include "util/platform_util.h"

namespace optiling {

using namespace keys;

struct CompileInfo {
    uint32_t reserved = 0;
};

static ge::graphStatus Prepare(gert::TilingParseContext* context)
{
    context->GetCompiledInfo<CompileInfo>()->reserved = Ops::Base::GetWorkspaceSize(context);
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const gert::RuntimeAttrs* attrs = context->GetAttrs();
    const std::string mode = attrs->GetStr(3);
    OP_CHECK_IF(*attrs->GetInt(1) != 77, OP_LOGE(context, "the default was not passed"), return ge::GRAPH_FAILED);
    OP_CHECK_IF(mode == "divide", D_OP_LOGE(Ops::Base::GetSafeStr(Ops::Base::GetOpInfo(context)), "no mode %s", mode.c_str()),
                return ge::GRAPH_FAILED);
    auto* data = context->GetTilingData<TemplatedData>();
    OP_CHECK_IF(!Ops::Base::GetConstInt(context, 1, data->count), OP_LOGE(context, "no count"), return ge::GRAPH_FAILED);
    data->step = 0;
    for (size_t i = 0; i < attrs->GetListInt(2)->GetSize(); ++i) {
        data->step += attrs->GetListInt(2)->GetData()[i];
    }
    context->SetBlockDim(1);
    context->GetWorkspaceSizes(1)[0] = context->GetCompileInfo<CompileInfo>()->reserved + 4 * data->count;
    const uint64_t type = context->GetInputDesc(0)->GetDataType();
    const uint64_t chosen = mode == "add" ? MODE_ADD : mode == "multiply" ? MODE_MULTIPLY : 21;
    ASCENDC_TPL_SEL_PARAM(context, type, chosen, *attrs->GetBool(0));
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Templated).Tiling(Tile).TilingParse<CompileInfo>(Prepare);
IMPL_OP_INFERSHAPE(Templated).InferShape(Ops::Base::InferShape4Elewise);

}  // namespace optiling

namespace ops {

constexpr int64_t UNUSED_DEFAULT = 77;

class Templated : public OpDef {
public:
    explicit Templated(const char* name) : OpDef(name)
    {
        this->Input("input").DataType({ge::DT_INT16, ge::DT_INT32});
        this->Input("count").DataType({ge::DT_INT64, ge::DT_INT64}).ValueDepend(REQUIRED);
        this->Output("output").DataType({ge::DT_INT16, ge::DT_INT32}).InitValue(0);
        this->Attr("negate").Bool();
        this->Attr("unused").AttrType(OPTIONAL).Int(UNUSED_DEFAULT);
        this->Attr("steps").ListInt();
        this->Attr("mode").String();
        this->Attr("slack").Int();
    }
};

OP_ADD(Templated);

}  // namespace ops
