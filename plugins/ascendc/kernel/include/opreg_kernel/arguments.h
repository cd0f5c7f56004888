// Turns the values of a call into the arguments of a hand-written kernel.
#ifndef OPREG_KERNEL_ARGUMENTS_H
#define OPREG_KERNEL_ARGUMENTS_H

#include <type_traits>

#include "acl/acl.h"
#include "opreg/operator.h"
#include "opreg_kernel/upload.h"

#pragma GCC visibility push(hidden)

namespace opreg {

// Device memory, for a parameter of any pointer type.
struct Pointer {
    uint8_t* bytes;

    // Only a C cast may also change the address space to __gm__.
    template <typename T>
    operator T*() const { return (T*)bytes; }
};

// A number, for a parameter or a field of any scalar type. With `status`, one that would change refuses the call.
template <typename V>
class Number {
public:
    explicit Number(V value, const char* text = nullptr, Context context = {}, int32_t* status = nullptr)
        : value_(value), text_(text), context_(context), status_(status)
    {
    }

    template <typename T, std::enable_if_t<std::is_enum_v<T> || std::is_constructible_v<T, float>, int> = 0>
    operator T() const
    {
        if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
            if (status_ != nullptr && *status_ == OPREG_OK && !Fits<T>()) {
                *status_ = context_.Refuse("%s is %.17g, which does not fit the kernel's %sint%zu_t", text_,
                                           static_cast<double>(value_), std::is_signed_v<T> ? "" : "u", sizeof(T) * 8);
            }
        }
        if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
            return static_cast<T>(value_);
        } else {
            return static_cast<T>(static_cast<float>(value_));
        }
    }

private:
    template <typename T>
    bool Fits() const
    {
        const double value = value_;
        return value >= -0x1p63 && value <= 0x1p63 && (value >= 0 || std::is_signed_v<T>) &&
               static_cast<V>(static_cast<T>(static_cast<int64_t>(value_))) == value_;
    }

    V value_;
    const char* text_;
    Context context_;
    int32_t* status_;
};

// Keeps the first refusal or failure among the arguments of one call.
class Converter {
public:
    explicit Converter(Context context) : context_(context) {}

    int32_t Status() const { return status_; }

    template <typename V>
    Number<V> Take(const char* text, V value) { return Number<V>(value, text, context_, &status_); }

    uint32_t Blocks(int64_t count, int64_t limit)
    {
        if (count < 0 || count > limit) {
            status_ = context_.Refuse("blocks is %ld, but this kernel can launch at most %ld on this SoC",
                                      static_cast<long>(count), static_cast<long>(limit));
        }
        return static_cast<uint32_t>(count);
    }

    uint8_t* Allocate(uint64_t bytes)
    {
        uint8_t* memory = bytes == 0 ? nullptr : context_.Workspace(bytes);
        if (memory == nullptr && bytes != 0) {
            context_.Refuse("cannot allocate %lu bytes of device memory", static_cast<unsigned long>(bytes));
            status_ = OPREG_FAILED;
        }
        return memory;
    }

    // A copy in device memory. Kernels read such a struct in whole blocks of 32 bytes, so it is padded to one.
    uint8_t* Upload(const void* data, uint64_t bytes)
    {
        constexpr uint64_t pieceBytes = sizeof(UploadPiece::words);
        const uint64_t padded = Max(1, CeilDiv(static_cast<int64_t>(bytes), 32)) * 32;
        uint8_t* memory = Allocate(padded);
        for (uint64_t done = 0; memory != nullptr && done < bytes; done += pieceBytes) {
            UploadPiece piece{};
            memcpy(piece.words, static_cast<const uint8_t*>(data) + done, Min(pieceBytes, bytes - done));
            piece.count = Min(pieceBytes, padded - done) / sizeof(uint64_t);
            g_uploadPiece(memory + done, piece, context_.Stream());
        }
        return memory;
    }

    void Clear(uint8_t* memory, uint64_t bytes)
    {
        const aclError error = bytes == 0 ? ACL_SUCCESS : aclrtMemsetAsync(memory, bytes, 0, bytes, context_.Stream());
        status_ = error == ACL_SUCCESS ? status_ : context_.Fail("aclrtMemsetAsync", error);
    }

private:
    Context context_;
    int32_t status_ = OPREG_OK;
};

}  // namespace opreg

#pragma GCC visibility pop

#endif
