// What CANN's operator compiler generates around a kernel, and bisheng alone does not provide.
#ifndef OPREG_OP_HOST_KERNEL_MACROS_H
#define OPREG_OP_HOST_KERNEL_MACROS_H

#include <type_traits>
#include <utility>

#ifndef TILING_KEY_VAR
#define TILING_KEY_VAR g_opregTilingKey
#define OPREG_TILING_KEY_AT_RUN_TIME
#endif

#include "acl/acl.h"  // for a launcher that follows the kernel in its source
#include "kernel_operator.h"
#include "kernel_tiling/kernel_tiling.h"
#include "opreg_op_host/cann_types.h"

#ifdef OPREG_TILING_KEY_AT_RUN_TIME
__BLOCK_LOCAL__ static uint64_t g_opregTilingKey;
#endif

namespace opreg {

// The system's part of the workspace comes first, and the operator sees only the rest.
// As in CANN, that address is never null, even if the tiling function asks for no workspace.
__aicore__ inline GM_ADDR EnterWorkspace(GM_ADDR workspace)
{
    AscendC::SetSysWorkspaceForce(workspace);
    return AscendC::GetUserWorkspace(workspace);
}

template <typename T>
__aicore__ inline void LoadTiling(T& value, const __gm__ uint8_t* source)
{
    typedef uint32_t __attribute__((__may_alias__)) Word;
    constexpr uint32_t size = alignof(T) % sizeof(uint32_t) == 0 ? sizeof(uint32_t) : 1;
    for (uint32_t index = 0; index < sizeof(T) / size; ++index) {
        if constexpr (size == 1) {
            reinterpret_cast<uint8_t*>(&value)[index] = source[index];
        } else {
            reinterpret_cast<Word*>(&value)[index] = reinterpret_cast<const __gm__ Word*>(source)[index];
        }
    }
}

template <typename... Keys>
__aicore__ inline constexpr bool KeyIsOneOf(uint64_t key, Keys... keys) { return ((key == static_cast<uint64_t>(keys)) || ...); }

}  // namespace opreg

// opreg has read these from the text, and states their effect in the unit.
#pragma push_macro("KERNEL_TASK_TYPE_DEFAULT")
#undef KERNEL_TASK_TYPE
#undef KERNEL_TASK_TYPE_DEFAULT
#undef REGISTER_TILING_DEFAULT
#undef REGISTER_TILING_FOR_TILINGKEY
#undef REGISTER_NONE_TILING
#define KERNEL_TASK_TYPE(key, type)
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define REGISTER_TILING_DEFAULT(type) using RegisteredTilingData [[maybe_unused]] = type
#define REGISTER_TILING_FOR_TILINGKEY(condition, type)
#define REGISTER_NONE_TILING

#ifndef TILING_KEY_IS
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...) (::opreg::KeyIsOneOf(TILING_KEY_VAR, __VA_ARGS__))
#endif

#define __tiling_data_ptr__ __gm__ const

#define GET_TILING_DATA_WITH_STRUCT(type, name, source) \
    type name;                                          \
    ::opreg::LoadTiling(name, (const __gm__ uint8_t*)(source));

#define GET_TILING_DATA(name, source) GET_TILING_DATA_WITH_STRUCT(OPREG_TILING_STRUCT, name, source)

#define GET_TILING_DATA_MEMBER(type, member, name, source) \
    decltype(((type*)nullptr)->member) name;               \
    ::opreg::LoadTiling(name, (const __gm__ uint8_t*)(source) + __builtin_offsetof(type, member));

#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, source) \
    __tiling_data_ptr__ type* name = (__tiling_data_ptr__ type*)(source);

#define COPY_TILING_WITH_STRUCT(type, source, name)       \
    GET_TILING_DATA_WITH_STRUCT(type, name##Copy, source) \
    const type* name = &name##Copy;

#define COPY_TILING_WITH_ARRAY(type, count, source, name)            \
    type name##Copy[count];                                          \
    ::opreg::LoadTiling(name##Copy, (const __gm__ uint8_t*)(source)); \
    const type(*name)[count] = &name##Copy;

#endif
