// The plain descriptors that pass between a compiled unit and the host model's library.
// Every unit parses the headers in this folder, so they hold no loops and include almost nothing.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define OPREG_API __attribute__((visibility("default")))

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };

namespace AscendC {

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD, CAST_HYBRID, UNKNOWN = 0xff };

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

}  // namespace AscendC

namespace opreg::host {

using Memory = AscendC::Hardware;
using AscendC::RoundMode;

enum class DType : uint8_t {
    Bool, I4, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, E4M3, E5M2, HIF8, E8M0, E2M1, E1M2, Other
};

// What a fault breaks. The names appear in messages and in docs/host-model.md.
enum class Rule : uint8_t { Capacity, Bounds, Alignment, Unwritten, Hazard, Deadlock, Race, Unsupported, Usage, Overlap, Cache, State };

struct Soc {
    const char* name;
    uint32_t arch;
    uint32_t cubeCores;
    uint32_t vectorCores;
    uint32_t ub, l1, l0a, l0b, l0c, bias, fixbuf;  // bytes
};

// As a default argument, this is the line of the caller.
struct Site {
    const char* file;
    int32_t line;
    constexpr explicit Site(const char* inFile = __builtin_FILE(), int32_t inLine = __builtin_LINE())
        : file(inFile), line(inLine) {}
};

// The last parameter of every interface that can fault.
#define OPREG_SITE ::opreg::host::Site site = ::opreg::host::Site()

struct Call {
    const char* name;
    Site site;
};

// A tensor without its C++ type.
struct Ref {
    uint64_t address;  // an offset into a local memory, or a pointer into global memory
    uint64_t limit;    // local: the bytes that the tensor has left; global: the pointer it was first given
    Memory memory;     // MAX for a tensor that was never given a buffer
    DType type;
    uint8_t uncached = 0;  // global: the CacheRwMode of the accesses that go past L2
};

// The bits of one value, in the type of the tensor that it goes with.
using Bits = uint64_t;

// The three ways to report that a rule is broken, as Core::Fault, Core::Breach and Core::Warn describe them.
[[noreturn]] OPREG_API void Fail(const Call& call, Rule rule, const char* format, ...)
    __attribute__((format(printf, 3, 4)));
OPREG_API void Breach(const Call& call, Rule rule, const char* format, ...) __attribute__((format(printf, 3, 4)));
OPREG_API void Warn(const Call& call, Rule rule, const char* format, ...) __attribute__((format(printf, 3, 4)));

// Makes `text` what aclGetRecentErrMsg returns next.
OPREG_API void NoteError(const char* text);

// Makes the evidence "host-standin" for the rest of the process.
OPREG_API void MarkStandIn();

// The key that a tiling function has just chosen, by which the checks find a shape for each.
OPREG_API void NoteTilingKey(uint64_t key);

OPREG_API void OpenScope(const Call& call);
OPREG_API void CloseScope();

// An interface built from other interfaces opens one of these, so that their faults name its caller's line.
struct Scope {
    Scope(const char* name, Site site) { OpenScope({name, site}); }
    Scope(const Scope&) = delete;
    ~Scope() { CloseScope(); }
};

// The SoC of the unit that was loaded last, for host code that was compiled without one.
OPREG_API const Soc& LoadedSoc();
OPREG_API bool NoteLoadedSoc(const Soc& soc);

// `opreg compile` gives a program what an estimate needs to know of its SoC.
OPREG_API bool NoteCosts(const char* costs);
#ifdef OPREG_COSTS
[[maybe_unused]] static const bool kCostsNoted = NoteCosts(OPREG_COSTS);
#endif

#ifdef OPREG_SOC
constexpr Soc kSoc{OPREG_SOC};
static inline const Soc& UnitSoc() { return kSoc; }
[[maybe_unused]] static const bool kSocNoted = NoteLoadedSoc(kSoc);
#else
static inline const Soc& UnitSoc() { return LoadedSoc(); }
#endif

}  // namespace opreg::host
