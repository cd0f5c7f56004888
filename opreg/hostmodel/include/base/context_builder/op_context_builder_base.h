// The builders of the contexts that an operator's host functions take.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"

namespace gert {

template <typename Context>
class ContextHolder {
public:
    ContextHolder() = default;
    explicit ContextHolder(std::shared_ptr<ComputeNodeInfo> node) : node_(std::move(node)) {}
    Context* GetContext() { return static_cast<Context*>(node_.get()); }

private:
    std::shared_ptr<ComputeNodeInfo> node_;
};

template <typename Builder>
class OpContextBuilderBase {
public:
    Builder& OpType(const ge::AscendString& type) { return Set(node_->type_, type.GetString()); }
    Builder& OpName(const ge::AscendString& name) { return Set(node_->name_, name.GetString()); }

    Builder& IOInstanceNum(const std::vector<uint32_t>& inputs, const std::vector<uint32_t>& outputs)
    {
        Lay(inputs, node_->irInputs_, node_->inputs_);
        Lay(outputs, node_->irOutputs_, node_->outputs_);
        return Self();
    }

    Builder& IONum(size_t inputs, size_t outputs)
    {
        return IOInstanceNum(std::vector<uint32_t>(inputs, 1), std::vector<uint32_t>(outputs, 1));
    }

    Builder& AppendAttr(bool value) { return Attr(&value, sizeof(value)); }
    Builder& AppendAttr(int64_t value) { return Attr(&value, sizeof(value)); }
    Builder& AppendAttr(float value) { return Attr(&value, sizeof(value)); }
    Builder& AppendAttr(const ge::AscendString& value) { return Attr(value.GetString(), value.GetLength()); }
    Builder& AppendAttr(const std::vector<bool>& items) { return Attr(items); }
    Builder& AppendAttr(const std::vector<int64_t>& items) { return Attr(items); }
    Builder& AppendAttr(const std::vector<float>& items) { return Attr(items); }

protected:
    explicit OpContextBuilderBase(std::shared_ptr<ComputeNodeInfo> node) : node_(std::move(node)) {}

    Builder& Self() { return static_cast<Builder&>(*this); }
    Builder& SetCompileInfo(const void* info) { return Set(node_->compileInfo_, info); }
    Builder& SetPlatformInfo(const void* info) { return Set(node_->platformInfo_, info); }
    std::vector<Tensor>& Inputs() { return node_->inputs_; }
    std::vector<Tensor>& Outputs() { return node_->outputs_; }

    Builder& Fill(std::vector<Tensor>& slots, const std::vector<Tensor*>& tensors)
    {
        for (size_t index = 0; index < tensors.size(); ++index) {
            slots.at(index) = *tensors[index];
        }
        return Self();
    }

    Builder& Describe(std::vector<Tensor>& slots, size_t index, ge::DataType type, ge::Format origin, ge::Format storage)
    {
        return Set(slots.at(index), Tensor({}, {origin, storage, {}}, kOnHost, type, nullptr));
    }

    template <typename Field, typename Value>
    Builder& Set(Field& field, const Value& value)
    {
        field = value;
        return Self();
    }

    std::shared_ptr<ComputeNodeInfo> node_;

private:
    template <typename... Value>
    Builder& Attr(const Value&... value)
    {
        node_->attrs_.Append(value...);
        return Self();
    }

    static void Lay(const std::vector<uint32_t>& counts, std::vector<AnchorInstanceInfo>& anchors, std::vector<Tensor>& slots)
    {
        anchors.clear();
        slots.clear();
        for (uint32_t count : counts) {
            anchors.emplace_back(slots.size(), count);
            slots.resize(slots.size() + count);
        }
    }
};

class OpTilingContextBuilder : public OpContextBuilderBase<OpTilingContextBuilder> {
public:
    OpTilingContextBuilder() : OpContextBuilderBase(std::make_shared<TilingContext>()) {}

    auto& CompileInfo(const void* info) { return SetCompileInfo(info); }
    auto& PlatformInfo(const void* info) { return SetPlatformInfo(info); }
    auto& InputTensors(const std::vector<Tensor*>& tensors) { return Fill(Inputs(), tensors); }
    auto& OutputTensors(const std::vector<Tensor*>& tensors) { return Fill(Outputs(), tensors); }
    auto& TilingDataSize(size_t bytes) { return Set(Context().data_.words_, std::vector<uint64_t>((bytes + 7) / 8)); }
    auto& Workspace(const ContinuousVector* sizes) { return Set(Context().workspaces_, const_cast<ContinuousVector*>(sizes)); }
    ContextHolder<TilingContext> Build() { return ContextHolder<TilingContext>(node_); }

private:
    TilingContext& Context() { return static_cast<TilingContext&>(*node_); }
};

class OpTilingParseContextBuilder : public OpContextBuilderBase<OpTilingParseContextBuilder> {
public:
    OpTilingParseContextBuilder() : OpContextBuilderBase(std::make_shared<TilingParseContext>()) {}

    auto& CompiledInfo(const void* info) { return SetCompileInfo(info); }
    auto& PlatformInfo(const void* info) { return SetPlatformInfo(info); }
    auto& CompiledJson(const char* json) { return Set(static_cast<TilingParseContext&>(*node_).json_, json); }

    auto& InputTensorDesc(size_t index, ge::DataType type, ge::Format origin, ge::Format storage)
    {
        return Describe(Inputs(), index, type, origin, storage);
    }

    auto& OutputTensorDesc(size_t index, ge::DataType type, ge::Format origin, ge::Format storage)
    {
        return Describe(Outputs(), index, type, origin, storage);
    }

    ContextHolder<TilingParseContext> Build() { return ContextHolder<TilingParseContext>(node_); }
};

class OpInferShapeContextBuilder : public OpContextBuilderBase<OpInferShapeContextBuilder> {
public:
    OpInferShapeContextBuilder() : OpContextBuilderBase(std::make_shared<InferShapeContext>()) {}

    auto& InputTensors(const std::vector<Tensor*>& tensors) { return Fill(Inputs(), tensors); }

    auto& OutputTensorDesc(size_t index, ge::DataType type, ge::Format origin, ge::Format storage)
    {
        return Describe(Outputs(), index, type, origin, storage);
    }

    ContextHolder<InferShapeContext> Build() { return ContextHolder<InferShapeContext>(node_); }
};

}  // namespace gert
