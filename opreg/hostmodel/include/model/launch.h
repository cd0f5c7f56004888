// What the compile driver turns `kernel<<<blocks, l2, stream>>>(args)` into.
#pragma once

#ifdef OPREG_TWO_PASSES
#include <typeinfo>
#endif

#include "abi.h"

namespace opreg::host {

// The cores of one block.
struct BlockShape {
    uint8_t cubes;
    uint8_t vectors;
};

using KernelBody = void (*)(const void* closure);

struct LaunchRequest {
    Site site;
    const Soc* soc;
    uint32_t blocks;
    void* stream;
    BlockShape shape;  // holds unless the kernel declares another
    bool autoSync;
    KernelBody body;
    KernelBody cubeBody;  // the same code compiled for the cube core, in a unit that is compiled twice
    const void* closure;
    bool measuresStack = false;
    size_t closureBytes = 0;
};

// Without optimisation, or with a sanitizer's padding, a frame says nothing of the device's.
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define OPREG_MEASURES_STACK true
#else
#define OPREG_MEASURES_STACK false
#endif

OPREG_API void RunKernel(const LaunchRequest& request);

// A kernel's first statement. Where the shape is not the one assumed, the launch starts again with it.
OPREG_API void DeclareKernel(const Call& call, BlockShape shape, int32_t compiledFor);

// What bisheng's stub does with a `__kfc_workspace__` parameter. Returns the part that the kernel sees.
OPREG_API void* EnterMarkedWorkspace(const Call& call, const void* workspace, bool registersMatmul);

// A launch site as compiled for the cube core. The driver joins the two objects of a unit by this list alone.
struct CubeSide {
    const char* key;
    KernelBody body;
    const CubeSide* next;
};

#ifdef OPREG_TWO_PASSES
extern "C" {
__attribute__((weak, visibility("hidden"))) const CubeSide* opregCubeSides = nullptr;
}
#endif

#ifdef OPREG_SOC
// The host passes device addresses as void*, whatever pointer the kernel takes.
struct AnyPointer {
    void* pointer;
    template <typename T>
    operator T*() const { return static_cast<T*>(pointer); }
};

template <typename T>
const T& KernelArgument(const T& value) { return value; }
inline AnyPointer KernelArgument(void* pointer) { return {pointer}; }

template <typename Closure>
struct LaunchSite {
    static void Run(const void* closure) { (*static_cast<const Closure*>(closure))(); }

#ifdef OPREG_TWO_PASSES
    static const char* Key() { return typeid(Closure).name(); }

#if OPREG_CORE_TYPE == 1
    struct Registration : CubeSide {
        Registration() : CubeSide{Key(), Run, opregCubeSides} { opregCubeSides = this; }
    };
    static Registration registration;

    static KernelBody CubeBody() { return registration.body; }
#else
    static KernelBody CubeBody()
    {
        const CubeSide* side = opregCubeSides;
        while (side != nullptr && __builtin_strcmp(side->key, Key()) != 0) {
            side = side->next;
        }
        return side != nullptr ? side->body : Missing;
    }

    static void Missing(const void*)
    {
        Fail({"the launch", Site()}, Rule::Unsupported, "is not in the code compiled for the cube core; "
                                                        "keep <<<...>>> out of sections for one core type");
    }
#endif
#else
    static KernelBody CubeBody() { return nullptr; }
#endif
};

#if defined(OPREG_TWO_PASSES) && OPREG_CORE_TYPE == 1
// The priority gives it a section of its own, which stays when the driver drops the unit's other constructors.
template <typename Closure>
typename LaunchSite<Closure>::Registration LaunchSite<Closure>::registration __attribute__((init_priority(101)));
#endif

template <typename Kernel>
struct Launch {
    template <typename Blocks, typename L2 = void*>
    Launch(Site inSite, Kernel inKernel, Blocks inBlocks, L2 = {}, void* inStream = nullptr)
        : site(inSite), kernel(inKernel), blocks(static_cast<uint32_t>(inBlocks)), stream(inStream) {}

    template <typename... Args>
    void operator()(Args... args) const
    {
        // Each core gets its own copy of the arguments, and a captured graph keeps one.
        const auto closure = [entry = kernel, args...] { entry(KernelArgument(args)...); };
        using Entry = LaunchSite<decltype(closure)>;
        RunKernel({site, &kSoc, blocks, stream, {OPREG_BLOCK_SHAPE}, OPREG_AUTO_SYNC, Entry::Run, Entry::CubeBody(),
                   &closure, OPREG_MEASURES_STACK, sizeof closure});
    }

    Site site;
    Kernel kernel;
    uint32_t blocks;
    void* stream;
};
#endif

}  // namespace opreg::host

#define OPREG_SPELLING(...) #__VA_ARGS__
#define OPREG_EXPANSION(...) OPREG_SPELLING(__VA_ARGS__)

// A unit that redefines __global__ has made an ordinary function of the kernel, which has no stub.
#define OPREG_KFC_WORKSPACE(name, registersMatmul)                                                             \
    if (sizeof(OPREG_EXPANSION(__global__)) == 1) {                                                            \
        name = (decltype(name))::opreg::host::EnterMarkedWorkspace({"the kernel", ::opreg::host::Site()}, name, \
                                                                   registersMatmul);                           \
    }

// Stands before the call that a launch makes. CANN's build of an operator makes its kernel an inline function, and
// takes no host code from that source. A launch that is left there need not compile, and must not run.
#define OPREG_LAUNCHED                                                                             \
    if constexpr (__builtin_strcmp(OPREG_EXPANSION(__global__), "inline") == 0) {                  \
        ::opreg::host::Fail({"the launch", ::opreg::host::Site()}, ::opreg::host::Rule::Usage,     \
                            "__global__ is defined as inline here, so this function is no kernel"); \
    } else

#define OPREG_KERNEL(cubes, vectors) \
    ::opreg::host::DeclareKernel({"the kernel", ::opreg::host::Site()}, {cubes, vectors}, g_coreType);
