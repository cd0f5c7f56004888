// Runs an operator's shape inference and tiling function on one call, through CANN's context builders.
#ifndef OPREG_OP_HOST_TILE_H
#define OPREG_OP_HOST_TILE_H

#include <algorithm>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "base/context_builder/op_infer_shape_context_builder.h"
#include "base/context_builder/op_tiling_context_builder.h"
#include "base/context_builder/op_tiling_parse_context_builder.h"
#include "base/registry/op_impl_space_registry_v2.h"
#include "opreg_op_host/crash_note.h"
#include "opreg_op_host/tiling.h"
#include "platform/platform_info.h"

#pragma GCC visibility push(hidden)

namespace opreg {

// An input or an output of the operator's definition. `tensor` is null if the registry file leaves it out.
struct Slot {
    enum Need { SHAPE, VALUES };

    bool Present() const { return tensor != nullptr && tensor->Present(); }

    // A list's members, or else the tensor alone. There are none if it is absent.
    std::vector<Tensor> Members() const
    {
        if (!Present() || !isList) {
            return Present() ? std::vector<Tensor>{*tensor} : std::vector<Tensor>{};
        }
        const TensorList& list = static_cast<const TensorList&>(*tensor);
        std::vector<Tensor> members;
        for (int64_t index = 0; index < list.Count(); ++index) {
            members.push_back(list.Member(index));
        }
        return members;
    }

    const char* name;
    const Tensor* tensor;
    Need need = SHAPE;
    ge::Format format = ge::FORMAT_ND;
    bool isList = false;
};

// In NZ, [..., m, n] is stored as [..., ceil(n / c0), ceil(m / 16), 16, c0], where c0 elements fill 32 bytes.
inline gert::StorageShape ShapesOf(const Tensor& tensor, ge::Format format, int64_t elementBytes)
{
    const bool inFractals = format == ge::FORMAT_FRACTAL_NZ && tensor.rank >= 2;
    gert::StorageShape shape;
    for (int32_t axis = 0; axis < tensor.rank; ++axis) {
        shape.MutableOriginShape().AppendDim(tensor.Dim(axis));
        if (!inFractals || axis < tensor.rank - 2) {
            shape.MutableStorageShape().AppendDim(tensor.Dim(axis));
        }
    }
    if (inFractals) {
        const int64_t rows = 16;
        const int64_t width = 32 / elementBytes;
        for (int64_t extent : {CeilDiv(tensor.Dim(-1), width), CeilDiv(tensor.Dim(-2), rows), rows, width}) {
            shape.MutableStorageShape().AppendDim(extent);
        }
    }
    return shape;
}

inline ge::DataType CannType(const char* name)
{
    // The 8-bit floats are numbers, since the headers of older releases lack their names.
    static const std::map<std::string, int> types = {
        {"float16", ge::DT_FLOAT16}, {"bfloat16", ge::DT_BF16}, {"float32", ge::DT_FLOAT}, {"bool", ge::DT_BOOL},
        {"int8", ge::DT_INT8},       {"int16", ge::DT_INT16},   {"int32", ge::DT_INT32},   {"int64", ge::DT_INT64},
        {"uint8", ge::DT_UINT8},     {"uint16", ge::DT_UINT16}, {"uint32", ge::DT_UINT32}, {"uint64", ge::DT_UINT64},
        {"e5m2", 35},                {"e4m3", 36},              {"e8m0", 37},
    };
    return static_cast<ge::DataType>(types.at(name));
}

// A Float attr that the host code reads as a double. CANN stores the type that the operator's op_api passes (opbase's
// kernel_context_holder.h). Its builders take no double, but an attr is untyped memory.
inline int64_t DoubleAttr(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

// Null if the SoC is unknown. The steps are those of asc-devkit's ContextBuilder::AddPlatformInfo.
inline fe::PlatFormInfos* Platform(const std::string& soc)
{
    static fe::PlatFormInfos platform;
    static const bool found = [&] {
        fe::PlatformInfoManager& manager = fe::PlatformInfoManager::Instance();
        if (manager.InitRuntimePlatformInfos(soc) != 0 || manager.GetRuntimePlatformInfosByDevice(0, platform) != 0) {
            return false;
        }
        platform.SetCoreNumByCoreType(soc.find("310P") == std::string::npos ? "VectorCore" : "AiCore");
        return true;
    }();
    return found ? &platform : nullptr;
}

template <typename AppendAttrs>
class Tiler {
public:
    Tiler(Context context, const char* type, const char* soc, const std::vector<Slot>& inputs,
          const std::vector<Slot>& outputs, AppendAttrs appendAttrs)
        : context_(context), type_(type), platform_(Platform(soc)), inputs_{inputs}, outputs_{outputs},
          appendAttrs_(appendAttrs)
    {
        static const gert::OpImplSpaceRegistryV2 registry;
        functions_ = registry.GetOpImpl(type_);
    }

    int32_t Run(Tiling& tiling)
    {
        tiling.made = false;
        if (functions_ == nullptr || functions_->tiling == nullptr) {
            return context_.Refuse("the op_host sources register no tiling function for %s", type_);
        }
        if (platform_ == nullptr) {
            return context_.Refuse("CANN has no description of this SoC, which the tiling of %s needs", type_);
        }
        if (OutputsAreEmpty() || (context_.call->choose_only && NeedsValues())) {
            return OPREG_OK;
        }
        return WithTensors(true, [&] {
            CheckShapes();
            return Tile(tiling);
        });
    }

    // Writes the rank and then the extents of each of these outputs, or of each of its members. It reads no data.
    int32_t Infer(const std::vector<const Tensor*>& wanted, int64_t* words, int64_t capacity)
    {
        if (functions_ == nullptr || functions_->infer_shape == nullptr) {
            return context_.Refuse("the op_host sources register no shape inference for %s: %s", type_, GIVE_SHAPES);
        }
        for (size_t index = 0; index < inputs_.slots.size(); ++index) {
            if (inputs_.slots[index].Present() && functions_->IsInputDataDependency(index)) {
                return context_.Refuse("the shape inference of %s needs the values of %s: %s", type_,
                                       inputs_.slots[index].name, GIVE_SHAPES);
            }
        }
        return WithTensors(false, [&] { return WriteShapes(wanted, words, capacity); });
    }

private:
    static constexpr const char* GIVE_SHAPES = "give each output a `shape`";
    static constexpr size_t MAX_WORKSPACES = 16;

    // The present tensors of one side, with each member of a list on its own.
    struct Side {
        const std::vector<Slot>& slots;
        std::vector<uint32_t> counts = {};
        std::vector<const Slot*> present = {};
        std::vector<std::unique_ptr<gert::Tensor>> owned = {};
        std::vector<gert::Tensor*> tensors = {};
    };

    template <typename Work>
    int32_t WithTensors(bool withValues, Work work)
    {
        aclGetRecentErrMsg();  // drops what earlier calls left
        try {
            int32_t status = Describe(inputs_, withValues);
            status = status == OPREG_OK ? Describe(outputs_, withValues) : status;
            return status == OPREG_OK ? work() : status;
        } catch (const std::exception& error) {
            return context_.Refuse("the host code of %s threw: %s", type_, error.what());
        }
    }

    // As in CANN, such a call does nothing, and tiling functions do not expect it. An operator without outputs
    // updates its inputs.
    bool OutputsAreEmpty() const
    {
        bool empty = true;
        for (const Slot& slot : outputs_.slots.empty() ? inputs_.slots : outputs_.slots) {
            for (const Tensor& member : slot.Members()) {
                empty = empty && member.Numel() == 0;
            }
        }
        return empty;
    }

    bool NeedsValues(size_t index) const
    {
        const Slot& slot = inputs_.slots[index];
        return slot.Present() && (slot.need == Slot::VALUES || functions_->IsInputDataDependency(index) ||
                                  functions_->IsTilingInputDataDependency(index));
    }

    bool NeedsValues() const
    {
        bool needed = false;
        for (size_t index = 0; index < inputs_.slots.size(); ++index) {
            needed = needed || NeedsValues(index);
        }
        return needed;
    }

    int32_t Describe(Side& side, bool withValues)
    {
        const bool areInputs = &side == &inputs_;
        for (const Slot& slot : side.slots) {
            const bool needsValues = areInputs && NeedsValues(side.counts.size());
            const std::vector<Tensor> members = slot.Members();
            side.counts.push_back(members.size());
            if (areInputs && slot.Present() && !needsValues) {
                unread_.push_back(slot.name);
            }
            for (const Tensor& member : members) {
                if (const int32_t status = Add(side, slot, member, needsValues && withValues); status != OPREG_OK) {
                    return status;
                }
            }
        }
        return OPREG_OK;
    }

    int32_t Add(Side& side, const Slot& slot, const Tensor& tensor, bool download)
    {
        const bool inFractals = slot.format == ge::FORMAT_FRACTAL_NZ;
        if (static_cast<size_t>(tensor.rank + (inFractals ? 2 : 0)) > gert::Shape::kMaxDimNum) {
            return context_.Refuse("%s has %d axes, more than CANN's shapes hold", slot.name, tensor.rank);
        }
        const ge::DataType type = CannType(tensor.dtype);
        const gert::StorageShape shape = ShapesOf(tensor, slot.format, ge::GetSizeByDataType(type));
        void* values = nullptr;
        if (const size_t bytes = download ? shape.GetStorageShape().GetShapeSize() * ge::GetSizeByDataType(type) : 0) {
            values = values_.emplace_back(bytes).data();
            aclError error = aclrtSynchronizeStream(context_.Stream());
            error = error != ACL_SUCCESS ? error : aclrtMemcpy(values, bytes, tensor.data, bytes, ACL_MEMCPY_DEVICE_TO_HOST);
            if (error != ACL_SUCCESS) {
                return context_.Fail("reading an input for the tiling function", error);
            }
        }
        const gert::StorageFormat format(inFractals ? ge::FORMAT_ND : slot.format, slot.format, {});
        side.owned.emplace_back(new gert::Tensor(shape, format, download ? gert::kOnHost : gert::kOnDeviceHbm, type, values));
        side.tensors.push_back(side.owned.back().get());
        side.present.push_back(&slot);
        return OPREG_OK;
    }

    template <typename Builder>
    Builder& Start(Builder& builder, const std::vector<uint32_t>& outputCounts) const
    {
        builder.OpType(type_).OpName(type_).IOInstanceNum(inputs_.counts, outputCounts);
        appendAttrs_(builder);
        return builder;
    }

    template <typename Function, typename Argument>
    bool Succeeds(const char* name, Function function, Argument argument) const
    {
        const CrashNote note(name, type_, unread_);
        return function(argument) == ge::GRAPH_SUCCESS;
    }

    int32_t Refused(const char* function) const { return context_.Refuse("%s", Refusal(function).c_str()); }

    std::string Refusal(const std::string& function) const
    {
        const char* reason = aclGetRecentErrMsg();
        std::string call;
        for (size_t index = 0; index < inputs_.tensors.size(); ++index) {
            call += (index == 0 ? "" : ", ") + Text(inputs_.present[index]->name, inputs_.tensors[index]->GetOriginShape());
        }
        const bool given = reason != nullptr && *reason != 0;
        return "the " + function + " of " + type_ + " refuses " + call + (given ? std::string(": ") + reason : "");
    }

    static std::string Text(const std::string& name, const gert::Shape& shape)
    {
        std::string text = name + " [";
        for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
            text += (axis == 0 ? "" : ", ") + std::to_string(shape.GetDim(axis));
        }
        return text + "]";
    }

    // Fills `shapes` with those of the outputs that are present. False if the inference refuses the call.
    bool RunInference(std::vector<gert::Shape>& shapes) const
    {
        // An inference is written for a graph, where an optional output is always there.
        std::vector<uint32_t> counts;
        std::vector<size_t> places;  // of the outputs that are present
        size_t total = 0;
        for (const uint32_t count : outputs_.counts) {
            for (uint32_t member = 0; member < count; ++member) {
                places.push_back(total + member);
            }
            total += counts.emplace_back(outputs_.slots[counts.size()].isList ? count : 1);
        }
        gert::OpInferShapeContextBuilder builder;
        Start(builder, counts).InputTensors(inputs_.tensors);
        for (size_t index = 0; index < outputs_.tensors.size(); ++index) {
            const gert::Tensor& tensor = *outputs_.tensors[index];
            builder.OutputTensorDesc(places[index], tensor.GetDataType(), tensor.GetOriginFormat(), tensor.GetStorageFormat());
        }
        auto holder = builder.Build();
        if (holder.GetContext() == nullptr || !Succeeds("shape inference", functions_->infer_shape, holder.GetContext())) {
            return false;
        }
        for (const size_t place : places) {
            shapes.push_back(*holder.GetContext()->GetOutputShape(place));
        }
        return true;
    }

    static bool HasExtents(const gert::Shape& shape)
    {
        bool known = true;
        for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
            known = known && shape.GetDim(axis) >= 0;
        }
        return known;
    }

    int32_t WriteShapes(const std::vector<const Tensor*>& wanted, int64_t* words, int64_t capacity) const
    {
        std::vector<gert::Shape> shapes;
        if (!RunInference(shapes)) {
            return Refused("shape inference");
        }
        std::vector<int64_t> written;
        for (const Tensor* tensor : wanted) {
            for (size_t index = 0; index < shapes.size(); ++index) {
                const Slot& slot = *outputs_.present[index];
                if (slot.tensor != tensor) {
                    continue;
                }
                if (!HasExtents(shapes[index])) {
                    return context_.Refuse("%s infers %s, which is no shape: give it a `shape`", type_,
                                           Text(slot.name, shapes[index]).c_str());
                }
                written.push_back(shapes[index].GetDimNum());
                for (size_t axis = 0; axis < shapes[index].GetDimNum(); ++axis) {
                    written.push_back(shapes[index].GetDim(axis));
                }
            }
        }
        if (static_cast<int64_t>(written.size()) > capacity) {
            return context_.Refuse("the shapes take %zu words, more than the capacity", written.size());
        }
        std::copy(written.begin(), written.end(), words);
        return OPREG_OK;
    }

    // An aclnn call takes its outputs as given and infers nothing, so a refusal or another size only warns.
    void CheckShapes() const
    {
        std::vector<gert::Shape> shapes;
        if (functions_->infer_shape != nullptr && !RunInference(shapes)) {
            context_.Warn("in a graph, %s", Refusal("shape inference").c_str());
        }
        for (size_t index = 0; index < shapes.size(); ++index) {
            const gert::Shape& inferred = shapes[index];
            const gert::Shape& declared = outputs_.tensors[index]->GetOriginShape();
            const bool known = !inferred.IsScalar() && HasExtents(inferred);
            if (known && inferred.GetShapeSize() != declared.GetShapeSize()) {
                const char* name = outputs_.present[index]->name;
                context_.Warn("the registry file gives %s, but %s infers %s, which a graph would use",
                              Text(name, declared).c_str(), type_, Text(name, inferred).c_str());
            }
        }
    }

    bool ParseCompileInfo(void* info) const
    {
        gert::OpTilingParseContextBuilder builder;
        Start(builder, outputs_.counts).CompiledJson("{}").CompiledInfo(info).PlatformInfo(platform_);
        for (size_t index = 0; index < inputs_.tensors.size(); ++index) {
            const gert::Tensor& tensor = *inputs_.tensors[index];
            builder.InputTensorDesc(index, tensor.GetDataType(), tensor.GetOriginFormat(), tensor.GetStorageFormat());
        }
        for (size_t index = 0; index < outputs_.tensors.size(); ++index) {
            const gert::Tensor& tensor = *outputs_.tensors[index];
            builder.OutputTensorDesc(index, tensor.GetDataType(), tensor.GetOriginFormat(), tensor.GetStorageFormat());
        }
        auto holder = builder.Build();
        auto* parse = reinterpret_cast<gert::KernelContext*>(holder.GetContext());
        return parse != nullptr && Succeeds("TilingParse function", functions_->tiling_parse, parse);
    }

    int32_t Tile(Tiling& tiling) const
    {
        // The builder wants compile information even of an operator that has none.
        std::shared_ptr<void> info = std::make_shared<uint64_t>(0);
        if (functions_->tiling_parse != nullptr) {
            info = std::shared_ptr<void>(functions_->compile_info_creator(), functions_->compile_info_deleter);
            if (!ParseCompileInfo(info.get())) {
                return Refused("TilingParse function");
            }
        }
        const auto sizes = gert::ContinuousVector::Create<size_t>(MAX_WORKSPACES);
        const auto* workspaces = reinterpret_cast<const gert::ContinuousVector*>(sizes.get());
        gert::OpTilingContextBuilder builder;
        Start(builder, outputs_.counts).InputTensors(inputs_.tensors).OutputTensors(outputs_.tensors);
        builder.CompileInfo(info.get()).PlatformInfo(platform_).TilingDataSize(Tiling::MAX_DATA_BYTES).Workspace(workspaces);
        auto holder = builder.Build();
        gert::TilingContext* result = holder.GetContext();
        if (result == nullptr || !Succeeds("tiling function", functions_->tiling, result)) {
            return Refused("tiling function");
        }
        tiling.dataBytes = result->GetRawTilingData()->GetDataSize();
        if (tiling.dataBytes > Tiling::MAX_DATA_BYTES) {
            return context_.Refuse("the tiling data of %s exceeds %u bytes", type_, Tiling::MAX_DATA_BYTES);
        }
        memcpy(tiling.data, result->GetRawTilingData()->GetData(), tiling.dataBytes);
        tiling.key = result->GetTilingKey();
        tiling.blocks = result->GetBlockDim();
        tiling.workspaceBytes = 0;
        for (size_t index = 0; index < workspaces->GetSize(); ++index) {
            tiling.workspaceBytes += static_cast<const size_t*>(workspaces->GetData())[index];
        }
        tiling.made = true;
        return OPREG_OK;
    }

    Context context_;
    const char* type_;
    fe::PlatFormInfos* platform_;
    Side inputs_;
    Side outputs_;
    AppendAttrs appendAttrs_;
    const gert::OpImplKernelRegistry::OpImplFunctionsV2* functions_ = nullptr;
    std::vector<std::vector<uint8_t>> values_;
    std::vector<const char*> unread_;
};

}  // namespace opreg

#pragma GCC visibility pop

#endif
