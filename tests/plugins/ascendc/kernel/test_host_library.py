"""What CANN's headers and libraries give an operator's host code. The kernel writes out the tiling data."""

import ml_dtypes
import numpy as np
import pytest
from plugins.ascendc.formula.running import Built

from opreg.errors import UserError

FILE = """
inputs: {x: {shape: [n]}, known: {shape: [1]}}
outputs: {y: {shape: [16]}}
attrs: {probe: {type: int, default: 0}, number: 0.0, wide: 0.375}
dtypes: [int32]
kernel: {source: kernel.cpp, tiling: host.cpp}
reference: numpy.add
"""
KERNEL = """
#include "kernel_operator.h"
extern "C" __global__ __aicore__ void probed(GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR y, GM_ADDR, GM_ADDR tiling)
{
    AscendC::GlobalTensor<int32_t> target;
    target.SetGlobalBuffer((__gm__ int32_t*)y);
    for (int index = 0; index < 16; ++index) {
        target.SetValue(index, ((__gm__ int32_t*)tiling)[index]);
    }
}
"""
HOST = """
#include "acl/acl.h"
#include "atvoss/elewise/elewise_tiling.h"
#include "atvoss/reduce/reduce_tiling.h"
#include "atvoss/reduce/reduce_tiling_key_decl.h"
#include "atvoss/util/vec.h"
#include "log/log.h"
#include "opdev/platform.h"
#include "op_common/atvoss/broadcast/broadcast_tiling.h"
#include "register/op_def_registry.h"
#include "register/register_types.h"
#include "tiling/tiling_api.h"
#include "util/bfloat16.h"
#include "util/fp16.h"
#include "util/math_util.h"

#include <functional>

namespace tuningtiling {
struct OpBankKeyFuncRegistryV2 {
    using Convert = std::function<bool(const gert::TilingContext*, std::shared_ptr<void>&, size_t&)>;
    OpBankKeyFuncRegistryV2(const ge::AscendString&, const Convert&);
} g_keys("Probed", nullptr);
}

namespace optiling {

struct BatchmatmulCompileParas {};
struct BatchmatmulRunParas {};
class CacheTilingData {};
bool TilingPrepareForOpCache(gert::TilingContext*);
bool GenTiling(const std::string&, const BatchmatmulCompileParas&, BatchmatmulRunParas&, CacheTilingData&,
               gert::TilingContext*);
struct WeightQuantBatchMatmulCacheTilingParas {};
struct WeightQuantBatchMatmulCacheTilingData {};
bool GenWqbmmTiling(const std::string&, const WeightQuantBatchMatmulCacheTilingParas&,
                    WeightQuantBatchMatmulCacheTilingData&);
struct Conv3dBackpropV2TBETilingData {};
enum OpTypeV2 : size_t { kFilter };
bool GetTbeTiling(gert::TilingContext*, Conv3dBackpropV2TBETilingData&, OpTypeV2);

namespace dag {
using namespace Ops::Base;
using Three = MAKE_CONST(float, 3);
using Tripled = Bind<Vec::Muls<half>, Bind<Vec::CopyIn<half>, Placeholder::In0<half>>, Three>;
using Whole = DAGSch<Elems<Bind<Vec::CopyOut<half>, Placeholder::Out0<half>, Tripled>>>;
}

BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF(int32_t, only);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(Outer)
TILING_DATA_FIELD_DEF(int8_t, first);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF_ARR(int32_t, 12, words);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probed, Outer)

static_assert(AscendC::BLOCK_CUBE * matmul_tiling::FP16_BYTES == AscendC::ONE_BLK_SIZE);
static_assert(static_cast<int>(AscendC::ReducePattern::R) == 2);
FMK_FUNC_HOST_VISIBILITY std::mutex g_lock;

std::vector<int32_t> Answers(gert::TilingContext* context, int64_t probe)
{
    using namespace Ops::Base;
    const float number = *context->GetAttrs()->GetFloat(1);
    const auto onHost = [&](size_t index) {
        return gert::TensorPlacementUtils::IsOnHost(context->GetInputTensor(index)->GetPlacement());
    };
    const auto has = [&](const char* intrinsic, const char* type) {
        std::string types;
        context->GetPlatformInfo()->GetPlatformRes("AICoreintrinsicDtypeMap", intrinsic, types);
        return types.find(type) != std::string::npos;
    };
    if (probe == 2) {
        const fp16_t half = number;
        const bfloat16 brain = number;
        return {half.val, brain.value, half.toInt8(), static_cast<int32_t>(fp16_t(half.val)), int(brain)};
    }
    if (probe == 3) {
        const void* known = context->GetInputTensor(1)->GetTensorData().GetAddr();
        return {onHost(0), onHost(1), *static_cast<const int32_t*>(known), context->InputIsView(0)};
    }
    if (probe == 4) {
        uint64_t rate = 0;
        platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
        platform.GetCoreMemBw(platform_ascendc::CoreMemType::L2, rate);
        return {has("Intrinsic_fix_pipe_l0c2out", "f32"), has("Intrinsic_data_move_l12bt", "bf16"), int(rate)};
    }
    if (probe == 5 && TilingPrepareForOpCache(context)) {
        BatchmatmulRunParas run;
        CacheTilingData result;
        GenTiling("Probed", {}, run, result, context);
    }
    if (probe == 6) {
        context->GetTilingData<Outer>()->set_first(1);
    }
    if (probe == 7) {
        constexpr size_t WIDE = 2;
        return {int(*context->GetAttrs()->GetAttrPointer<double>(WIDE) * 8), int(number)};
    }
    if (probe == 9) {
        char package[] = "asc-devkit";
        int32_t version = 0;
        return {aclsysGetVersionNum(package, &version) == ACL_ERROR_INVALID_FILE};
    }
    if (probe == 10) {
        const op::PlatformInfo& soc = op::GetCurrentPlatformInfo();
        const bool isA2 = soc.GetSocVersion() == op::SocVersion::ASCEND910B;
        return {isA2, int(soc.GetVectorCoreNum() / soc.GetCubeCoreNum()), int(soc.GetBlockSize())};
    }
    if (probe == 11) {
        WeightQuantBatchMatmulCacheTilingData result;
        BatchmatmulRunParas run;
        CacheTilingData general;
        return {!GenWqbmmTiling("wqbmm_msd", {}, result),
                !GenTiling("WeightQuantBatchMatmulV2", {}, run, general, context)};
    }
    if (probe == 12) {
        return {int(LastPow2(0)), int(LastPow2(8)), int(LastPow2(15))};
    }
    if (probe == 13) {
        Conv3dBackpropV2TBETilingData result;
        GetTbeTiling(context, result, kFilter);
    }
    if (probe == 14) {
        EleBaseTilingData result;
        ElewiseBaseTiling(context).DoTiling<dag::Whole>(result);
    }
    if (probe == 15) {
        ReduceOpInputParam input;
        ReduceTilingKey key;
        Tiling4ReduceOp<dag::Whole>(context, input, key);
    }
    if (probe == 16) {
        uint32_t n[9] = {};
        AscendC::GetPowerTmpBufferFactorSize(true, false, false, 4, n[0], n[1]);
        AscendC::GetMeanTmpBufferFactorSize(4, n[2], n[3]);
        AscendC::GetAscendQuantTmpBufferFactorSize(n[4], n[5]);
        AscendC::GetAscendDequantTmpBufferFactorSize(ge::Shape({2, 16}), n[6], n[7]);
        LayerNormTiling norm;
        AscendC::GetLayerNormNDTillingInfo(ge::Shape({1, 2, 24, 24}), 4096, 4, false, norm);
        n[8] = norm.get_hLength();
        return {n, n + 9};
    }
    return {};
}

void Save(TilingDef& data, gert::TilingData* raw)
{
    data.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(data.GetDataSize());
}

ge::graphStatus Tile(gert::TilingContext* context)
{
    const int64_t probe = *context->GetAttrs()->GetInt(0);
    OpLogSub(OP, DLOG_INFO, "Probed", "probe %" PRId64, probe);
    Outer data;
    data.set_first(7);
    if (probe == 1) {
        data.SetDataPtr(context->GetRawTilingData()->GetData());
    }
    data.inner.set_only(data.get_first() + 1);
    data.get_words()[11] = 9;
    const std::vector<int32_t> answers = Answers(context, probe);
    std::copy(answers.begin(), answers.end(), data.get_words());
    Outer copy = data;
    Save(copy, context->GetRawTilingData());
    return context->SetBlockDim(1);
}

}  // namespace optiling

namespace ops {

ge::graphStatus Infer(gert::InferShapeContext* context)
{
    OP_CHECK_NULL_WITH_CONTEXT(context, context->GetOutputShape(1));
    OP_CHECK_IF(*context->GetAttrs()->GetInt(0) == 8, OP_LOGE(context, "not eight"), return ge::GRAPH_FAILED);
    *context->GetOutputShape(0) = {3};
    *context->GetOutputShape(1) = {16};
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus Supported(const ge::Operator& op, ge::AscendString&)
{
    return op.GetInputDescByName("x").GetShape().GetDimNum() == 1 ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

class Probed : public OpDef {
public:
    explicit Probed(const char* name) : OpDef(name)
    {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_INT32});
        this->Input("known").ParamType(REQUIRED).DataType({ge::DT_INT32}).ValueDepend(REQUIRED);
        this->Output("spare").ParamType(OPTIONAL).DataType({ge::DT_INT32});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_INT32});
        this->Attr("probe").Int();
        this->Attr("number").Float();
        this->Attr("wide").Float();
        this->SetInferShape(Infer);
        this->AICore().SetTiling(optiling::Tile).SetCheckSupport(Supported);
        optiling::OpCheckFuncHelper(FUNC_CHECK_SUPPORTED, name, this->AICore().GetCheckSupport());
    }
};
OP_ADD(Probed);

}  // namespace ops
"""
SAVED, DIRECT, NUMBERS, PLACES, PLATFORM, CLOSED_LIBRARY, CLASS_AS_STRUCT, DOUBLE, NO_INFERENCE, VERSION = (
    range(10)
)
ACLNN_PLATFORM, CACHED_TILING, POWERS, TBE, ELEWISE, REDUCE, FACTORS = range(10, 17)
WORDS = 4  # where that array starts


@pytest.fixture(scope="module")
def probed(make_project):
    project = make_project({"operators/probed/host.cpp": HOST, "operators/probed/kernel.cpp": KERNEL})
    return Built(project.root, "probed", FILE, cxxflags=("-O0",))


def ask(probed, probe, number=0.0):
    inputs = {"x": np.zeros(2, np.int32), "known": np.array([42], np.int32)}
    return probed(**inputs, probe=probe, number=number)["y"].tolist()


def test_a_copy_of_tiling_data_is_saved_through_its_base_class(probed):
    assert ask(probed, SAVED) == [7, 0, 8, *[0] * 12, 9]


def test_what_was_set_before_the_data_pointer_is_read_back_but_not_passed_on(probed):
    assert ask(probed, DIRECT) == [0, 0, 8, *[0] * 12, 9]


def test_a_tiling_class_is_not_the_tiling_data_itself(probed):
    with pytest.raises(UserError, match="GetTilingData takes a plain struct"):
        ask(probed, CLASS_AS_STRUCT)


@pytest.mark.parametrize("number", [0.0, 1e-7, -2.5, 3.5, 0.1, 257.0, 2049.0, -2051.0, 1e6])
def test_the_hosts_floats_round_to_even_and_float16_saturates(probed, number):
    half, brain = np.float16(min(number, 65504)), ml_dtypes.bfloat16(number)
    bits = [int(np.array(each).view(np.uint16)) for each in (half, brain)]
    integers = [int(np.clip(np.rint(half), -128, 127)), int(np.rint(half)), int(brain)]
    assert ask(probed, NUMBERS, number)[WORDS:][:5] == bits + integers


def test_only_an_input_whose_values_are_needed_is_on_the_host(probed):
    assert ask(probed, PLACES)[WORDS:][:4] == [0, 1, 42, 0]


def test_the_platform_lists_its_intrinsics_and_rates(probed):
    assert ask(probed, PLATFORM)[WORDS:][:3] == [1, 0, 110]


def test_no_package_of_cann_has_a_version(probed):
    assert ask(probed, VERSION)[WORDS] == 1


def test_the_aclnn_layer_describes_the_same_soc(probed):
    assert ask(probed, ACLNN_PLATFORM)[WORDS:][:3] == [1, 2, 32]


def test_a_power_of_two_is_rounded_down_to_at_least_one(probed):
    assert ask(probed, POWERS)[WORDS:][:3] == [1, 8, 8]


def test_the_librarys_buffer_factors_and_the_older_name_of_a_tiling(probed):
    assert ask(probed, FACTORS)[WORDS:][:9] == [5, 256, 1, 0, 2, 0, 1, 88, 24]


def test_no_tiling_of_a_weight_quantised_matmul_is_cached(probed):
    assert ask(probed, CACHED_TILING)[WORDS:][:2] == [1, 1]


@pytest.mark.parametrize(
    ("probe", "name"),
    [
        (CLOSED_LIBRARY, "GenTiling"),
        (TBE, "GetTbeTiling"),
        (ELEWISE, "ElewiseBaseTiling"),
        (REDUCE, "Tiling4ReduceOp"),
    ],
)
def test_a_call_that_needs_a_tiling_that_the_model_lacks_is_refused_by_name(probed, probe, name):
    with pytest.raises(UserError, match=f"needs {name}"):
        ask(probed, probe)


def test_the_inference_sees_an_optional_output_that_the_file_leaves_out(probed):
    """If y took the place of that output, its inferred shape would draw a warning."""
    ask(probed, SAVED)
    assert not [each for each in probed.launcher.take_warnings() if "infer" in each]


def test_an_inference_that_refuses_only_warns_where_the_file_gives_the_shapes(probed):
    assert ask(probed, NO_INFERENCE)[0] == 7
    (warning,) = [each for each in probed.launcher.take_warnings() if "infer" in each]
    assert "in a graph, the shape inference of Probed refuses x [2], known [1]: not eight" in warning


def test_a_float_attr_that_is_read_as_a_double_is_passed_as_one(probed):
    assert ask(probed, DOUBLE, 5.0)[WORDS:][:2] == [3, 5]
