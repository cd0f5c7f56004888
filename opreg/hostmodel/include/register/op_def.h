// An operator's definition. Only its host functions are kept here: opreg reads the tensors and attrs from the
// text of the definition, so that it can check a registry file before compiling.
#pragma once

#include <iostream>

#include "graph/operator.h"
#include "register/op_impl_registry.h"

#define FUNC_CHECK_SUPPORTED "check_supported"
#define FUNC_OP_SELECT_FORMAT "op_select_format"
#define FUNC_GET_OP_SUPPORT_INFO "get_op_support_info"
#define FUNC_GET_SPECIFIC_INFO "get_op_specific_info"

namespace optiling {

// Only the graph compiler asks these functions.
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);

class OpCheckFuncHelper {
public:
    OpCheckFuncHelper(const ge::AscendString&, const ge::AscendString&, OP_CHECK_FUNC) {}
};

}  // namespace optiling

namespace ops {

enum Option { IGNORE = 0, OPTIONAL = 1, REQUIRED = 2, DYNAMIC = 3, VIRTUAL = 4 };
enum class DependScope : uint32_t { ALL, TILING };
enum class FollowType : uint32_t { ALL, DTYPE, FORMAT, SHAPE };
enum class FormatCheckOption : uint32_t { DEFAULT, STRICT };
enum class CommentSection : uint32_t { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType : uint32_t { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
    ScalarVar(ScalarType, double) {}
};

class OpParamDef {
public:
    OpParamDef& ParamType(Option) { return *this; }
    OpParamDef& DataType(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& DataTypeList(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& Format(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& FormatList(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& ValueDepend(Option, DependScope = DependScope::ALL) { return *this; }
    OpParamDef& AutoContiguous() { return *this; }
    OpParamDef& IgnoreContiguous() { return *this; }
    OpParamDef& Scalar() { return *this; }
    OpParamDef& ScalarList() { return *this; }
    OpParamDef& To(ge::DataType) { return *this; }
    OpParamDef& To(const char*) { return *this; }
    OpParamDef& Version(uint32_t) { return *this; }
    OpParamDef& InitValue(uint64_t) { return *this; }
    OpParamDef& InitValue(const ScalarVar&) { return *this; }
    OpParamDef& InitValue(const std::vector<ScalarVar>&) { return *this; }
    OpParamDef& OutputShapeDependOnCompute() { return *this; }
    OpParamDef& Follow(const char*, FollowType = FollowType::ALL) { return *this; }
    OpParamDef& Comment(const char*) { return *this; }
};

class OpAttrDef {
public:
    OpAttrDef& AttrType(Option) { return *this; }
    OpAttrDef& Bool(bool = false) { return *this; }
    OpAttrDef& Int(int64_t = 0) { return *this; }
    OpAttrDef& Float(float = 0) { return *this; }
    OpAttrDef& String(const char* = "") { return *this; }
    OpAttrDef& ListBool(const std::vector<bool>& = {}) { return *this; }
    OpAttrDef& ListInt(const std::vector<int64_t>& = {}) { return *this; }
    OpAttrDef& ListFloat(const std::vector<float>& = {}) { return *this; }
    OpAttrDef& Version(uint32_t) { return *this; }
    OpAttrDef& Comment(const char*) { return *this; }
};

class OpAICoreConfig {
public:
    OpAICoreConfig(const char* = nullptr) {}
    OpParamDef& Input(const char*) { return tensor_; }
    OpParamDef& Output(const char*) { return tensor_; }
    OpAICoreConfig& DynamicCompileStaticFlag(bool) { return *this; }
    OpAICoreConfig& DynamicFormatFlag(bool) { return *this; }
    OpAICoreConfig& DynamicRankSupportFlag(bool) { return *this; }
    OpAICoreConfig& DynamicShapeSupportFlag(bool) { return *this; }
    OpAICoreConfig& NeedCheckSupportFlag(bool) { return *this; }
    OpAICoreConfig& PrecisionReduceFlag(bool) { return *this; }
    OpAICoreConfig& ExtendCfgInfo(const char*, const char*) { return *this; }

private:
    OpParamDef tensor_;
};

class OpAICoreDef {
public:
    OpAICoreDef& SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function)
    {
        tiling_ = function;
        return *this;
    }

    gert::OpImplRegisterV2::TilingKernelFunc& GetTiling() { return tiling_; }
    OpAICoreDef& SetCheckSupport(optiling::OP_CHECK_FUNC function) { return checkSupport_ = function, *this; }
    optiling::OP_CHECK_FUNC& GetCheckSupport() { return checkSupport_; }
    OpAICoreDef& SetOpSupportInfo(optiling::OP_CHECK_FUNC) { return *this; }
    OpAICoreDef& SetOpSpecInfo(optiling::OP_CHECK_FUNC) { return *this; }
    OpAICoreDef& SetOpSelectFormat(optiling::OP_CHECK_FUNC) { return *this; }
    OpAICoreDef& AddConfig(const char*, const OpAICoreConfig& = {}) { return *this; }

private:
    gert::OpImplRegisterV2::TilingKernelFunc tiling_ = nullptr;
    optiling::OP_CHECK_FUNC checkSupport_ = nullptr;
};

class OpDef {
public:
    explicit OpDef(const char*) {}

    OpParamDef& Input(const char*) { return tensor_; }
    OpParamDef& Output(const char*) { return tensor_; }
    OpAttrDef& Attr(const char*) { return attr_; }
    OpAICoreDef& AICore() { return core_; }

    OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function)
    {
        inferShape_ = function;
        return *this;
    }

    gert::OpImplRegisterV2::InferShapeKernelFunc& GetInferShape() { return inferShape_; }
    OpDef& SetInferShapeRange(gert::OpImplRegisterV2::InferShapeRangeKernelFunc) { return *this; }
    OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc) { return *this; }
    OpDef& Comment(CommentSection, const char*) { return *this; }
    OpDef& FormatMatchMode(FormatCheckOption) { return *this; }
    OpDef& EnableFallBack() { return *this; }

private:
    OpParamDef tensor_;
    OpAttrDef attr_;
    OpAICoreDef core_;
    gert::OpImplRegisterV2::InferShapeKernelFunc inferShape_ = nullptr;
};

}  // namespace ops

// Without OP_TILING_LIB, CANN's OP_ADD does not register the tiling function either; opreg's unit does.
#define OP_ADD(type, ...) [[maybe_unused]] static type g_definition##type(#type)
