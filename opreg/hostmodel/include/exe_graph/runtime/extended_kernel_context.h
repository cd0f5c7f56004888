// What every context tells of its call. An `ir` index counts the operator's declared inputs; a plain index
// counts those that are present, so an absent optional input shifts the ones after it.
#pragma once

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"

namespace fe {
class PlatFormInfos;
}

namespace gert {

class AnchorInstanceInfo {
public:
    AnchorInstanceInfo(size_t start, size_t count) : start_(start), count_(count) {}
    size_t GetInstanceStart() const { return start_; }
    size_t GetInstanceNum() const { return count_; }

private:
    size_t start_;
    size_t count_;
};

class ComputeNodeInfo {
public:
    const char* GetNodeType() const { return type_.c_str(); }
    const char* GetNodeName() const { return name_.c_str(); }
    const RuntimeAttrs* GetAttrs() const { return &attrs_; }
    size_t GetIrInputsNum() const { return irInputs_.size(); }
    size_t GetIrOutputsNum() const { return irOutputs_.size(); }
    size_t GetInputsNum() const { return inputs_.size(); }
    size_t GetOutputsNum() const { return outputs_.size(); }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t ir) const { return At(irInputs_, ir); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t ir) const { return At(irOutputs_, ir); }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const { return At(inputs_, index); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const { return At(outputs_, index); }

protected:
    template <typename>
    friend class OpContextBuilderBase;

    template <typename Vector>
    static auto At(Vector& items, size_t index) -> decltype(items.data())
    {
        return index < items.size() ? &items[index] : nullptr;
    }

    std::string type_;
    std::string name_;
    RuntimeAttrs attrs_;
    std::vector<AnchorInstanceInfo> irInputs_;
    std::vector<AnchorInstanceInfo> irOutputs_;
    std::vector<Tensor> inputs_;
    std::vector<Tensor> outputs_;
    const void* compileInfo_ = nullptr;
    const void* platformInfo_ = nullptr;
};

// Declares Get{Dynamic,Optional,Required}Input<Part> in terms of GetInput<Part>.
#define OPREG_IR_INPUT_GETTERS(Part)                                                                    \
    auto GetDynamicInput##Part(size_t ir, size_t item) const { return GetInput##Part(Index(ir, item)); } \
    auto GetOptionalInput##Part(size_t ir) const { return GetInput##Part(Index(ir, 0)); }               \
    auto GetRequiredInput##Part(size_t ir) const { return GetInput##Part(Index(ir, 0)); }

class ExtendedKernelContext : public ComputeNodeInfo {
public:
    const ComputeNodeInfo* GetComputeNodeInfo() const { return this; }
    size_t GetComputeNodeInputNum() const { return GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir) const { return GetInputInstanceInfo(ir); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir) const { return GetOutputInstanceInfo(ir); }
    const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return GetInputTdInfo(index); }
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return GetOutputTdInfo(index); }
    const Tensor* GetInputTensor(size_t index) const { return At(inputs_, index); }

protected:
    size_t Index(size_t ir, size_t item) const
    {
        const AnchorInstanceInfo* anchor = GetInputInstanceInfo(ir);
        return anchor != nullptr && item < anchor->GetInstanceNum() ? anchor->GetInstanceStart() + item : SIZE_MAX;
    }

public:
    OPREG_IR_INPUT_GETTERS(Desc)
    OPREG_IR_INPUT_GETTERS(Tensor)
};

using KernelContext = ExtendedKernelContext;

}  // namespace gert
