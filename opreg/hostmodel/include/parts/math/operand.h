// What the high-level interfaces pass to the library.
#pragma once

#include "functions.h"
#include "model/queue.h"

namespace opreg::host {

// A tensor, a scalar that stands for one, or nothing.
struct MathOperand {
    enum Kind : uint8_t { None, Tensor, Scalar, FirstElement };

    MathOperand() = default;

    template <typename T>
    MathOperand(const AscendC::LocalTensor<T>& local) : kind(Tensor), tensor(RefOf(local)) {}

    template <typename T, typename = std::enable_if_t<kTypeOf<T> != DType::Other>>
    MathOperand(const T& value) : kind(Scalar), tensor{0, 0, Memory::MAX, kTypeOf<T>}, bits(BitsOf(value)) {}

    Kind kind = None;
    Ref tensor = {};
    Bits bits = 0;
};

// A sharedTmpBuffer. Without one, an interface takes the part of UB that the TPipe has not handed out.
struct Tmp {
    Tmp() = default;
    Tmp(const AscendC::LocalTensor<uint8_t>& buffer) : shared(true), tensor(RefOf(buffer)) {}

    bool shared = false;
    Ref tensor = {};
};

}  // namespace opreg::host

#define OPREG_LOCAL(type, name) const LocalTensor<type>& name
#define OPREG_SHARED_TMP const LocalTensor<uint8_t>& tmp
#define OPREG_UNWRAP(...) __VA_ARGS__

// Declares an interface twice: with a sharedTmpBuffer between `before` and `after`, and without. `body` sees `tmp`.
#define OPREG_WITH_AND_WITHOUT_TMP(head, name, before, after, body)                             \
    template <OPREG_UNWRAP head>                                                                \
    inline void name(OPREG_UNWRAP before, OPREG_SHARED_TMP, OPREG_UNWRAP after OPREG_SITE)      \
    {                                                                                           \
        const ::opreg::host::Call call{#name, site};                                            \
        OPREG_UNWRAP body;                                                                      \
    }                                                                                           \
    template <OPREG_UNWRAP head>                                                                \
    inline void name(OPREG_UNWRAP before, OPREG_UNWRAP after OPREG_SITE)                        \
    {                                                                                           \
        const ::opreg::host::Call call{#name, site};                                            \
        const ::opreg::host::Tmp tmp;                                                           \
        OPREG_UNWRAP body;                                                                      \
    }
