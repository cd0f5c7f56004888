// One core of the model, as the library's instructions see it. An instruction is written like this:
//
//     void Reverse(const Call& call, const Ref& dst, const Ref& src, int64_t bytes)
//     {
//         Core& core = Enter(call);
//         if (!core.Runs(AscendC::AIV)) return;
//         core.RequireLocal(dst, Memory::UB, "dst");
//         const uint8_t* from = core.Read(PIPE_V, src, {0, bytes});
//         uint8_t* to = core.Write(PIPE_V, dst, {0, bytes});
//         ...
//         core.CountWork(PIPE_V, bytes / kBlockBytes);
//     }
//
// A fault leaves the kernel by longjmp, since kernels wait for flags in destructors, which cannot throw.
// So hold no lock across a call that can fault, and take temporary memory from Scratch.
#pragma once

#include <initializer_list>

#include "model/copy.h"

namespace opreg::host {

constexpr uint32_t kArchA2 = 2201;  // A3 too
constexpr uint32_t kArch950 = 3510;
constexpr int64_t kBlockBytes = 32;
constexpr int64_t kRepeatBytes = 256;
constexpr int kPipes = PIPE_ALL;
constexpr int kMemories = static_cast<int>(Memory::MAX);

// `count` runs of `bytes`, each starting `stride` after the last, from `offset` bytes into a tensor.
struct Span {
    int64_t offset;
    int64_t bytes;
    int64_t count = 1;
    int64_t stride = 0;
};

// Says where unwritten data was first read. 0 stands for data that was written.
using Taint = uint16_t;

// Bits of a 950's register CTRL.
constexpr uint64_t kFloatsOverflow = 1ull << 48, kKeepsNan = 1ull << 50, kIntegersWrap = 1ull << 59,
                   kIgnoresTraits = 1ull << 60;
constexpr uint64_t kDefaultControl = kIgnoresTraits | 8;

// A 950's loop mode: two loops around each copy from global memory to UB, or around each copy back.
struct CopyLoops {
    struct Loop {
        int64_t count = 1, srcStride = 0, dstStride = 0;
    };

    bool IsOn() const { return inner.count != 1 || outer.count != 1; }

    Loop inner, outer;
    Call setBy{"the kernel", Site()};
};

// The registers that instructions set and later ones obey.
struct Registers {
    uint64_t mask[2] = {~0ull, ~0ull};
    bool maskCounts = false;
    uint64_t compareMask[2] = {};
    Bits padding = 0;
    Atomic atomic = Atomic::None;
    DType atomicType = DType::F32;
    float deqScale = 1;
    bool saturatesFloats = false;  // half and bfloat16_t
    bool saturatesCasts = true;    // to integers
    Bits accumulator = 0;
    Bits extremum[2] = {};
    uint8_t* workspace = nullptr;
    uint64_t control = kDefaultControl;  // the atomic mode and the saturation flags stand for their bits of it
    CopyLoops loopsIn, loopsOut;
    bool keepsSubnormals = false;  // in this call on tensors, on a 950
};

// What makes an instruction slower than a cycle for each repeat, or for each fractal product.
enum class Effort : uint8_t {
    Plain, Divide32, Divide16, MultiplyAdd, Reduce, Gather32, Gather16, GatherBlocks, GatherMask, Sort, FloatProduct
};

struct CoreState;
namespace timing {
class Recorder;
}

class Core {
public:
    const Soc& soc() const;

    // Whether this core carries out an instruction of the given core type. In a mixed kernel the other type skips it,
    // as on the device; in a kernel that has no such core it is a fault.
    bool Runs(int32_t coreType);

    // A fault after which the model cannot go on, so that no waiver applies.
    [[noreturn]] void Fault(Rule rule, const char* format, ...) __attribute__((format(printf, 3, 4)));
    // A fault that a waiver turns into a warning. It then returns, so what follows must be safe for this process.
    void Breach(Rule rule, const char* format, ...) __attribute__((format(printf, 3, 4)));
    // Breach where the model can go on, and Fault where it cannot.
    void BreachIf(bool canGoOn, Rule rule, const char* format, ...) __attribute__((format(printf, 4, 5)));
    // A warning, given once for each line and rule. The kernel goes on.
    void Warn(Rule rule, const char* format, ...) __attribute__((format(printf, 3, 4)));
    void RequireLocal(const Ref& tensor, Memory memory, const char* operand, int64_t alignment = kBlockBytes);
    void RequireType(DType type, std::initializer_list<DType> supported);
    void RequireRange(const char* parameter, int64_t value, int64_t least, int64_t most);

    // Each checks bounds and ordering, records the access, and returns the address of the span's first byte.
    const uint8_t* Read(pipe_t pipe, const Ref& tensor, const Span& span);
    // The bytes count as written from here on, so ask for the sources' taint first.
    uint8_t* Write(pipe_t pipe, const Ref& tensor, const Span& span);
    // A write to local memory that keeps the bytes' taint, and that follows earlier accesses of its own pipe.
    uint8_t* Accumulate(pipe_t pipe, const Ref& tensor, const Span& span);

    // Copies rows of equal length with their taint, obeys the atomic mode, and counts the bytes and the work.
    void Move(pipe_t pipe, const Ref& dst, const Span& to, const Ref& src, const Span& from);
    // Writes packed rows from `data`, and obeys the atomic mode. It counts nothing.
    void Store(pipe_t pipe, const Ref& dst, const Span& to, const void* data);

    // An ordering that the hardware gives without an event: `later` waits for all that `earlier` has been given.
    void Order(pipe_t earlier, pipe_t later);
    // The same, where the hardware keeps the order without waiting, so that it takes no time.
    void OrderFreely(pipe_t earlier, pipe_t later);

    // Unwritten data may pass through instructions: it is a fault only once it is left in an output or steers the kernel.
    Taint TaintOf(const Ref& tensor, const Span& span);
    // The taint of bytes that this instruction leaves undefined.
    Taint FreshTaint();
    void SetTaint(const Ref& tensor, const Span& span, Taint taint);
    // A lone result can leave by DataCopy only with the rest of its block. This lets those bytes out, if unchanged.
    void PadBlock(const Ref& tensor, int64_t offset);
    void RequireWritten(const Ref& tensor, const Span& span, const char* operand);
    void RequireWritten(Taint taint, const char* operand);

    // The address of a tensor's first byte, unchecked.
    uint8_t* Data(const Ref& tensor);
    // The rest of the local memory, from an address that GetPhyAddr gave.
    Ref LocalAt(uint64_t address, DType type);
    // Memory that lasts until the next instruction.
    uint8_t* Scratch(size_t bytes);

    void CountBytes(Memory from, Memory to, int64_t bytes);
    // Work is in 32-byte blocks, but fractal products on PIPE_M and accesses on PIPE_S.
    // An estimate times the instruction by this and by its accesses.
    void CountWork(pipe_t pipe, int64_t work, Effort effort = Effort::Plain);

    // State of type T that lasts while this core runs the kernel, zeroed at first. T must be trivially destructible.
    template <typename T>
    T& Extension()
    {
        static char key;
        return *reinterpret_cast<T*>(ExtensionBytes(&key, sizeof(T)));
    }

    Registers registers;
    CoreState* state;
    timing::Recorder* timeline = nullptr;  // while an estimate is asked for
    bool dry = false;  // dry_run.h: an instruction should check and count its accesses, and compute nothing

private:
    uint8_t* ExtensionBytes(const void* key, size_t bytes);
};

// Begins an instruction on the calling thread's core. `stack` is where the frames of the instruction's caller end.
Core& Enter(const Call& call, const void* stack = __builtin_dwarf_cfa());
// Has that core run the instructions of another core type, as a cube serves a vector core's Matmul. Gives the last type.
int32_t SwapCoreType(int32_t coreType);

uint32_t CapacityOf(const Soc& soc, Memory memory);
const char* NameOf(DType type);
const char* NameOf(Memory memory);
const char* NameOf(pipe_t pipe);
const char* NameOf(Rule rule);
int RuleCount();
int BitsIn(DType type);
inline int64_t SizeOf(DType type) { return (BitsIn(type) + 7) / 8; }
inline bool IsFloat(DType type) { return type >= DType::F16 && type <= DType::E1M2; }
inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// Converts packed elements between any two types. Integers saturate, and NaN gives 0.
void Convert(void* dst, DType to, const void* src, DType from, int64_t count, RoundMode mode = RoundMode::CAST_RINT);
// Prints elements as DumpTensor does. `unwritten` has a flag for each element.
void PrintDump(DType type, const char* position, uint32_t description, uint32_t count, uint32_t rowLength,
               const uint8_t* data, const uint8_t* unwritten);
void Fill(void* dst, int64_t bytes, Bits value, int64_t valueBytes);

}  // namespace opreg::host

// Compiles a loop for wider vector units too, and picks one at load time. No variant fuses or reorders arithmetic.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define OPREG_WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define OPREG_WIDE
#endif
