// Vector functions: the pieces of a kernel in which registers live. Each is one instruction of the vector pipe.
#pragma once

#include "library.h"

namespace opreg::host::reg {

// They nest, and only the outermost counts.
struct Function {
    explicit Function(OPREG_SITE) : runs(OpenFunction({"the vector function", site})) {}
    Function(const Function&) = delete;
    ~Function()
    {
        if (runs) {
            CloseFunction();
        }
    }

    const bool runs;
};

}  // namespace opreg::host::reg

#undef __VEC_SCOPE__
#define __VEC_SCOPE__                                                            \
    if (const ::opreg::host::reg::Function opregFunction; !opregFunction.runs) { \
    } else

// The driver puts this first in the body of a `__simd_vf__` function.
#undef OPREG_VECTOR_FUNCTION
#define OPREG_VECTOR_FUNCTION                         \
    const ::opreg::host::reg::Function opregFunction; \
    if (!opregFunction.runs) {                        \
        return;                                       \
    }

template <auto function, typename... Args>
inline void asc_vf_call(Args&&... args)
{
    __VEC_SCOPE__
    {
        function(args...);
    }
}

#define OPREG_DUMP(name)                                                                          \
    template <typename T = AscendC::Reg::DefaultType, typename U, typename = typename U::RegType> \
    inline void name(U& input, uint32_t desc, uint32_t count, OPREG_SITE)                         \
    {                                                                                             \
        using namespace opreg::host::reg;                                                         \
        DumpLanes({#name, site}, OperandOf<Opcode::Store, T>(input), desc, count);                \
    }
OPREG_DUMP(asc_dump)
OPREG_DUMP(asc_dump_reg)
#undef OPREG_DUMP

namespace AscendC {

template <auto function, typename... Args>
inline void VF_CALL(Args&&... args)
{
    ::asc_vf_call<function>(args...);
}

template <SpecialPurposeReg spr>
inline int64_t GetSpr(OPREG_SITE)
{
    return opreg::host::reg::SqueezedBytes({"GetSpr", site});
}

template <SpecialPurposeReg spr>
inline void ClearSpr(OPREG_SITE)
{
    opreg::host::reg::ClearSqueezedBytes({"ClearSpr", site});
}

namespace Reg {

using AscendC::ClearSpr;
using AscendC::GetSpr;

template <MemType src, MemType dst>
inline void LocalMemBar(OPREG_SITE)
{
    static_assert(src != MemType::VEC_LOAD || dst != MemType::VEC_LOAD, "two loads need no LocalMemBar");
    opreg::host::reg::OrderAccesses({"LocalMemBar", site}, src, dst);
}

}  // namespace Reg
}  // namespace AscendC
