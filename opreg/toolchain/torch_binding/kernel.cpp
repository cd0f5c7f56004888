// One torch kernel for all operators, on torch's stable interface. A Description says what an operator's arguments are.
//
// Python checks the first call of each shape and makes its plan. So the rules and their messages exist only once.
#include "launch.h"

#include <array>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace opreg::binding {
namespace {

constexpr size_t MOST_KERNELS = 1024;
constexpr size_t MOST_PLANS = 4096;         // of one kernel
constexpr uintptr_t CACHE_LINE_BYTES = 64;  // the host model judges scalar stores by the line

class Kernel {
public:
    explicit Kernel(const Description& description) : description_(description) {}

    void Call(StableIValue* stack)
    {
        Arguments arguments(description_, stack);
        const std::shared_ptr<Plan> plan = PlanFor(arguments);
        const auto first = std::find_if(arguments.tensors.begin(), arguments.tensors.end(),
                                        [](const TensorPtr& tensor) { return tensor != nullptr; });
        const Value& like = arguments.values[first - arguments.tensors.begin()];
        if (description_.queue == nullptr) {
            return Execute(arguments, plan, like, stack);
        }
        description_.queue->onDevice(like.deviceIndex, [&] { Execute(arguments, plan, like, stack); });
    }

private:
    std::shared_ptr<Plan> PlanFor(const Arguments& arguments)
    {
        std::string key = KeyOf(description_, arguments);
        std::shared_ptr<Plan> plan;
        {
            const std::lock_guard lock(plansLock_);
            if (const auto found = plans_.find(key); found != plans_.end()) {
                plan = found->second;
            }
        }
        if (plan) {
            if (MayOverlap(arguments)) {
                Examine(description_, arguments.values.data(), nullptr);
            }
            return plan;
        }
        plan = std::make_shared<Plan>();
        Examine(description_, arguments.values.data(), plan.get());
        const std::lock_guard lock(plansLock_);
        if (plans_.size() == MOST_PLANS) {
            plans_.clear();
        }
        return plans_[std::move(key)] = plan;
    }

    // Whether Python must look at the elements, since a tensor that is written might share some.
    bool MayOverlap(const Arguments& arguments) const
    {
        for (int32_t at = 0; at < description_.parameterCount; ++at) {
            const bool written = description_.parameters[at].written && arguments.tensors[at];
            if (written && (!IsContiguous(arguments.tensors[at]) || MeetsAnother(arguments, at))) {
                return true;
            }
        }
        return false;
    }

    bool MeetsAnother(const Arguments& arguments, int32_t at) const
    {
        const Range own = RangeOf(arguments.values[at]);
        for (int32_t other = 0; other < description_.parameterCount; ++other) {
            if (other != at && arguments.tensors[other] && own.Meets(RangeOf(arguments.values[other]))) {
                return true;
            }
        }
        return false;
    }

    static bool IsContiguous(const TensorPtr& tensor)
    {
        bool contiguous = false;
        TORCH_ERROR_CODE_CHECK(aoti_torch_is_contiguous(tensor.get(), &contiguous));
        return contiguous;
    }

    // Whether the library can have this tensor's own memory, rather than a copy.
    bool IsUsable(const Arguments& arguments, int32_t at) const
    {
        const Parameter& parameter = description_.parameters[at];
        if (!IsContiguous(arguments.tensors[at]) || (!parameter.read && MeetsAnother(arguments, at))) {
            return false;
        }
        if (description_.queue != nullptr) {
            return description_.queue->isPlain(arguments.tensors[at].get());
        }
        return !parameter.written || reinterpret_cast<uintptr_t>(arguments.values[at].data) % CACHE_LINE_BYTES == 0;
    }

    void Execute(Arguments& arguments, const std::shared_ptr<Plan>& plan, const Value& like, StableIValue* stack)
    {
        Launch launch{&description_, plan, {}, std::vector<OpregAttr>(description_.attrCount), {}};
        launch.tensors.reserve(description_.tensorCount);
        for (const PlannedTensor& planned : plan->tensors) {
            launch.tensors.push_back({nullptr, planned.shape.data(), planned.dtypeName, planned.rank});
        }
        std::vector<TensorPtr> made(description_.tensorCount);  // the results, and the copies of arguments
        const auto make = [&](int32_t slot) {
            made[slot] = NewTensor(plan->tensors[slot].shape, plan->tensors[slot].dtype, like);
            if (!made[slot]) {
                Report(description_, Event::NO_MEMORY, "a tensor");
            }
            launch.tensors[slot].data = DataOf(made[slot]);
        };
        for (int32_t at = 0; at < description_.parameterCount; ++at) {
            const Parameter& parameter = description_.parameters[at];
            const Value& value = arguments.values[at];
            if (parameter.slot < 0 || !value.present) {
                continue;
            }
            if (!arguments.tensors[at]) {
                launch.attrs[parameter.slot] = value.attr;
            } else if (IsUsable(arguments, at)) {
                launch.tensors[parameter.slot].data = value.data;
            } else {
                make(parameter.slot);
                if (parameter.read) {
                    Copy(made[parameter.slot], arguments.tensors[at]);
                }
            }
        }
        for (int32_t slot = description_.firstResult; slot < description_.tensorCount; ++slot) {
            make(slot);
        }
        launch.items = std::move(arguments.items);
        const Outcome outcome = Run(launch, like);
        Conclude(outcome, arguments);
        for (int32_t at = 0; at < description_.parameterCount; ++at) {
            const Parameter& parameter = description_.parameters[at];
            if (parameter.written && made[parameter.slot]) {
                Copy(arguments.tensors[at], made[parameter.slot]);
            }
        }
        for (int32_t slot = description_.firstResult; slot < description_.tensorCount; ++slot) {
            *stack++ = torch::stable::detail::from(made[slot].release());
        }
    }

    static void Copy(const TensorPtr& to, const TensorPtr& from)
    {
        TORCH_ERROR_CODE_CHECK(aoti_torch_copy_(to.get(), from.get(), 0));
    }

    void Conclude(const Outcome& outcome, const Arguments& arguments) const
    {
        if (outcome.status == OPREG_REFUSED) {
            // An attr outside the key has broken a rule. Python says so in more words than the library.
            Plan unused;
            Examine(description_, arguments.values.data(), &unused);
        }
        if (outcome.status != OPREG_OK) {
            const Event event = outcome.status == OPREG_REFUSED ? Event::REFUSAL : Event::FAILURE;
            Report(description_, event, outcome.text.c_str());
        }
        *description_.ranLast = true;
        if (!outcome.text.empty()) {
            Report(description_, Event::WARNING, outcome.text.c_str());
        }
    }

    const Description& description_;
    std::mutex plansLock_;
    std::unordered_map<std::string, std::shared_ptr<Plan>> plans_;
};

// torch takes a bare function for a kernel, so each needs one of its own. None is ever freed: a task may be queued.
Kernel* kernels[MOST_KERNELS];
std::atomic<size_t> kernelCount{0};

template <size_t INDEX>
void Boxed(StableIValue* stack, uint64_t, uint64_t)
{
    kernels[INDEX]->Call(stack);
}

template <size_t... INDICES>
constexpr auto AllBoxed(std::index_sequence<INDICES...>)
{
    return std::array<decltype(&Boxed<0>), sizeof...(INDICES)>{&Boxed<INDICES>...};
}

constexpr auto BOXED = AllBoxed(std::make_index_sequence<MOST_KERNELS>());

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// The kernel's number, or -1 if there are too many. The description must last as long as the process.
int32_t opreg_torch_create(const Description* description)
{
    const size_t index = kernelCount++;
    if (index >= MOST_KERNELS) {
        return -1;
    }
    kernels[index] = new Kernel(*description);
    return static_cast<int32_t>(index);
}

// The kernel answers that operator until the result is given to aoti_torch_delete_library_object. Null if it cannot.
TorchLibraryHandle opreg_torch_register(int32_t kernel, const char* space, const char* name, const char* key)
{
    TorchLibraryHandle library = nullptr;
    if (aoti_torch_library_init_impl(space, key, __FILE__, __LINE__, &library) != AOTI_TORCH_SUCCESS) {
        return nullptr;
    }
    if (torch_library_impl(library, name, BOXED[kernel], TORCH_ABI_VERSION) != AOTI_TORCH_SUCCESS) {
        aoti_torch_delete_library_object(library);
        return nullptr;
    }
    return library;
}

void opreg_torch_plan_entry(Plan* plan, int32_t (*entry)(OpregCall*))
{
    plan->entry = entry;
}

// For each of the operator's tensors, in order. The name must last as long as the process.
void opreg_torch_plan_tensor(Plan* plan, const char* dtypeName, int32_t dtype, int32_t rank, const int64_t* shape)
{
    plan->tensors.push_back({dtypeName, dtype, rank, {shape, shape + std::max(rank, 0)}});
}
}
#pragma GCC visibility pop

}  // namespace opreg::binding
