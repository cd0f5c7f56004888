// Where an operator registers its host functions. Each library has a registry of its own.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"

namespace gert {

enum TilingPlacement { TILING_ON_HOST = 0, TILING_ON_AICPU = 1 };

struct OpImplKernelRegistry {
    using InferShapeKernelFunc = UINT32 (*)(InferShapeContext*);
    using InferShapeRangeKernelFunc = UINT32 (*)(InferShapeRangeContext*);
    using InferDataTypeKernelFunc = UINT32 (*)(InferDataTypeContext*);
    using TilingKernelFunc = UINT32 (*)(TilingContext*);
    using TilingParseFunc = UINT32 (*)(TilingParseContext*);

    struct OpImplFunctionsV2 {
        bool IsInputDataDependency(size_t index) const { return index < 64 && (inputs_dependency >> index & 1); }
        bool IsTilingInputDataDependency(size_t index) const { return index < 64 && (tiling_dependency >> index & 1); }

        InferShapeKernelFunc infer_shape = nullptr;
        TilingKernelFunc tiling = nullptr;
        UINT32 (*tiling_parse)(KernelContext*) = nullptr;
        void* (*compile_info_creator)() = nullptr;
        void (*compile_info_deleter)(void*) = nullptr;
        size_t max_tiling_data_size = 0;
        uint64_t inputs_dependency = 0;
        uint64_t tiling_dependency = 0;
    };

    __attribute__((visibility("hidden"))) static std::map<std::string, OpImplFunctionsV2>& Operators()
    {
        static std::map<std::string, OpImplFunctionsV2> operators;
        return operators;
    }
};

class OpImplRegisterV2 : public OpImplKernelRegistry {
public:
    explicit OpImplRegisterV2(const char* type) : functions_(&Operators()[type]) {}

    OpImplRegisterV2& InferShape(InferShapeKernelFunc function)
    {
        functions_->infer_shape = function != nullptr ? function : functions_->infer_shape;
        return *this;
    }

    OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t maxDataBytes = 2048)
    {
        if (function != nullptr) {
            functions_->tiling = function;
            functions_->max_tiling_data_size = maxDataBytes;
        }
        return *this;
    }

    template <typename Info>
    OpImplRegisterV2& TilingParse(TilingParseFunc function)
    {
        functions_->tiling_parse = reinterpret_cast<UINT32 (*)(KernelContext*)>(function);
        functions_->compile_info_creator = []() -> void* { return new Info(); };
        functions_->compile_info_deleter = [](void* info) { delete static_cast<Info*>(info); };
        return *this;
    }

    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> inputs)
    {
        return Mark(functions_->inputs_dependency, inputs);
    }

    OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> inputs, std::initializer_list<TilingPlacement> = {})
    {
        return Mark(functions_->tiling_dependency, inputs);
    }

    // These serve the graph compiler alone: a call states its types and shapes.
    OpImplRegisterV2& InferShapeRange(InferShapeRangeKernelFunc) { return *this; }
    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc) { return *this; }
    OpImplRegisterV2& InferOutDataTypeSameWithFirstInput() { return *this; }
    OpImplRegisterV2& GenSimplifiedKey(UINT32 (*)(TilingContext*, char*)) { return *this; }
    OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
    OpImplRegisterV2& NullableOutputs(std::initializer_list<int32_t>) { return *this; }

    template <typename... Default>
    OpImplRegisterV2& PrivateAttr(const char*, const Default&...) { return *this; }

private:
    OpImplRegisterV2& Mark(uint64_t& bits, std::initializer_list<int32_t> indices)
    {
        for (int32_t index : indices) {
            bits |= uint64_t{1} << index;
        }
        return *this;
    }

    OpImplFunctionsV2* functions_;
};

class OpImplSpaceRegistryV2 {
public:
    const OpImplKernelRegistry::OpImplFunctionsV2* GetOpImpl(const char* type) const
    {
        const auto found = OpImplKernelRegistry::Operators().find(type);
        return found == OpImplKernelRegistry::Operators().end() ? nullptr : &found->second;
    }
};

}  // namespace gert

#define OPREG_IMPL_OP_NAMED(type, name) [[maybe_unused]] static gert::OpImplRegisterV2 name = gert::OpImplRegisterV2(#type)
#define OPREG_IMPL_OP_NUMBERED(type, number) OPREG_IMPL_OP_NAMED(type, g_registration##number)
#define OPREG_IMPL_OP(type, number) OPREG_IMPL_OP_NUMBERED(type, number)
#define IMPL_OP(type) OPREG_IMPL_OP(type, __COUNTER__)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
