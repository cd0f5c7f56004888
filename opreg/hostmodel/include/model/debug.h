// Printing and assertions in a kernel. Output appears when the launch ends, core by core.
#pragma once

#include <assert.h>

#include "tensor.h"

namespace opreg::host {

OPREG_API int Print(const char* format, ...);
OPREG_API void Dump(const Call& call, const Ref& tensor, uint32_t description, uint32_t count, uint32_t rowLength);

template <typename T>
inline auto Printable(T value)
{
    if constexpr (std::is_class_v<T> && kTypeOf<T> == DType::I4) {
        return static_cast<int>(value);
    } else if constexpr (std::is_class_v<T>) {
        return static_cast<double>(value);
    } else {
        return value;
    }
}

}  // namespace opreg::host

namespace AscendC {

template <typename... Args>
inline int printf(const char* format, Args... args) { return opreg::host::Print(format, opreg::host::Printable(args)...); }

template <typename... Args>
inline int PRINTF(const char* format, Args... args) { return AscendC::printf(format, args...); }

template <typename Tensor>
inline void DumpTensor(const Tensor& tensor, uint32_t desc, uint32_t dumpSize, OPREG_SITE)
{
    opreg::host::Dump({"DumpTensor", site}, RefOf(tensor), desc, dumpSize, dumpSize);
}

template <typename Tensor>
inline void DumpTensor(const Tensor& tensor, uint32_t desc, uint32_t dumpSize, const ShapeInfo& shapeInfo, OPREG_SITE)
{
    const uint32_t row = shapeInfo.shapeDim > 0 ? shapeInfo.shape[shapeInfo.shapeDim - 1] : dumpSize;
    opreg::host::Dump({"DumpTensor", site}, RefOf(tensor), desc, dumpSize, row);
}

template <typename Tensor>
inline void DumpAccChkPoint(const Tensor& tensor, uint32_t index, uint32_t countOff, uint32_t dumpSize, OPREG_SITE)
{
    DumpTensor(tensor[countOff], index, dumpSize, site);
}

}  // namespace AscendC

// A device build drops the first two; the model checks all three.
#define OPREG_ASSERT(name, condition) \
    ((condition) ? void() : ::opreg::host::Fail({name, ::opreg::host::Site()}, ::opreg::host::Rule::Usage, "%s is false", #condition))
#ifndef ASSERT
#define ASSERT(...) OPREG_ASSERT("ASSERT", (__VA_ARGS__))
#endif
#ifndef ASCENDC_ASSERT
#define ASCENDC_ASSERT(condition, ...) OPREG_ASSERT("ASCENDC_ASSERT", condition)
#endif
#define ascendc_assert(condition, ...) OPREG_ASSERT("ascendc_assert", condition)

// In a kernel, assert takes a message too, and must not end the process.
#undef assert
#ifdef NDEBUG
#define assert(condition, ...) void()
#else
#define assert(condition, ...) OPREG_ASSERT("assert", condition)
#endif

// Only CANN's CPU mode logs these.
#define KERNEL_LOG(...)
