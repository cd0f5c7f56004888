// The kernel's side of template tiling keys. It stands before CANN's header of this name, whose macros leave
// the work to CANN's operator compiler. Here they become constants, from which the unit instantiates the kernel.
#ifndef TEMPLATE_ARGUMENT_H
#define TEMPLATE_ARGUMENT_H

#include <initializer_list>

#include "graph/c_types.h"
#include "opreg_op_host/kernel_macros.h"

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

namespace opreg {

// The values of one template parameter, as declared or as selected.
struct TemplateOption {
    enum Kind { UINT, PLAIN, DTYPE, FORMAT, TASK, TASK_ONLY, NOTE };

    // A UINT's words are its form; unless that is a list, a count of ranges and their ends; and single values.
    constexpr size_t FirstSingle() const { return kind != UINT ? 0 : Word(0) == ASCENDC_TPL_UI_LIST ? 1 : 2 + 2 * Word(1); }
    constexpr uint64_t Word(size_t index) const { return words.begin()[index]; }

    constexpr size_t Count() const
    {
        size_t count = words.size() - FirstSingle();
        for (size_t range = 2; range < FirstSingle(); range += 2) {
            count += Word(range + 1) - Word(range) + 1;
        }
        return count;
    }

    constexpr uint64_t Value(size_t index) const
    {
        for (size_t range = 2; range < FirstSingle(); range += 2) {
            if (index <= Word(range + 1) - Word(range)) {
                return Word(range) + index;
            }
            index -= Word(range + 1) - Word(range) + 1;
        }
        return Word(FirstSingle() + index);
    }

    // A key holds a UINT's place among its declared values, and any other value itself.
    constexpr uint64_t Code(uint64_t value) const
    {
        size_t place = 0;
        while (kind == UINT && place < Count() && Value(place) != value) {
            ++place;
        }
        return kind == UINT ? place : value;
    }

    Kind kind;
    uint32_t bits;
    std::initializer_list<uint64_t> words;
};

using TemplateRow = std::initializer_list<TemplateOption>;

struct TemplateInstance {
    uint64_t values[64];
    uint64_t key;
    uint64_t task;
    bool applies;  // false if a parameter follows a tensor, whose type or format in this variant is another
};

// Every combination of each selected row's values is an instance.
struct TemplateKeys {
    constexpr size_t Count() const
    {
        size_t count = 0;
        for (const TemplateRow& row : selected) {
            count += Count(row);
        }
        return count;
    }

    constexpr TemplateInstance Instance(size_t number) const
    {
        const TemplateRow* row = selected.begin();
        while (number >= Count(*row)) {
            number -= Count(*row++);
        }
        TemplateInstance instance{{}, 0, UINT64_MAX, true};
        size_t parameter = 0;
        uint32_t shift = 0;
        for (const TemplateOption& option : *row) {
            const uint64_t value = Resolve(option, option.Value(number % option.Count()));
            number /= option.Count();
            instance.task = option.kind == option.TASK || option.kind == option.TASK_ONLY ? value : instance.task;
            if (option.kind == option.TASK_ONLY || option.kind == option.NOTE) {
                continue;
            }
            const TemplateOption& declaration = declared.begin()[parameter];
            for (uint64_t word : declaration.words) {
                instance.applies &= Resolve(declaration, word) == word || Resolve(declaration, word) == value;
            }
            instance.values[parameter++] = value;
            instance.key |= declaration.Code(value) << shift;
            shift += declaration.bits;
        }
        return instance;
    }

    static constexpr size_t Count(const TemplateRow& row)
    {
        size_t count = 1;
        for (const TemplateOption& option : row) {
            count *= option.Count();
        }
        return count;
    }

    constexpr uint64_t Resolve(const TemplateOption& option, uint64_t value) const
    {
        if (value < ASCENDC_TPL_INPUT(0) || (option.kind != option.DTYPE && option.kind != option.FORMAT)) {
            return value;
        }
        const bool isOutput = value >= ASCENDC_TPL_OUTPUT(0);
        const size_t index = value % ASCENDC_TPL_INPUT(0);
        if (option.kind == option.DTYPE) {
            return (isOutput ? outputs : inputs).begin()[index];
        }
        return inputFormats.size() == 0 ? FORMAT_ND : (isOutput ? outputFormats : inputFormats).begin()[index];
    }

    TemplateRow declared;
    std::initializer_list<TemplateRow> selected;
    std::initializer_list<uint64_t> inputs;  // the tensors' types
    std::initializer_list<uint64_t> outputs;
    std::initializer_list<uint64_t> inputFormats = {};  // empty if all are ND
    std::initializer_list<uint64_t> outputFormats = {};
};

}  // namespace opreg

template <int id> struct TypeFromId { using type = void; };
template <> struct TypeFromId<DT_FLOAT> { using type = float; };
template <> struct TypeFromId<DT_FLOAT16> { using type = half; };
template <> struct TypeFromId<DT_INT8> { using type = int8_t; };
template <> struct TypeFromId<DT_INT16> { using type = int16_t; };
template <> struct TypeFromId<DT_INT32> { using type = int32_t; };
template <> struct TypeFromId<DT_INT64> { using type = int64_t; };
template <> struct TypeFromId<DT_UINT8> { using type = uint8_t; };
template <> struct TypeFromId<DT_UINT16> { using type = uint16_t; };
template <> struct TypeFromId<DT_UINT32> { using type = uint32_t; };
template <> struct TypeFromId<DT_UINT64> { using type = uint64_t; };
template <> struct TypeFromId<DT_DOUBLE> { using type = double; };
template <> struct TypeFromId<DT_BOOL> { using type = bool; };
#if !defined(__NPU_ARCH__) || __NPU_ARCH__ != 2002
template <> struct TypeFromId<DT_BF16> { using type = bfloat16_t; };
#endif
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
template <> struct TypeFromId<DT_FLOAT8_E5M2> { using type = fp8_e5m2_t; };
template <> struct TypeFromId<DT_FLOAT8_E4M3FN> { using type = fp8_e4m3fn_t; };
#endif

#define OPREG_TEMPLATE_OPTION(kind, bits, ...) {::opreg::TemplateOption::kind, bits, {__VA_ARGS__}}
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) OPREG_TEMPLATE_OPTION(UINT, bits, __VA_ARGS__)
#define ASCENDC_TPL_UINT_SEL(name, ...) OPREG_TEMPLATE_OPTION(UINT, 0, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_DECL(name, ...) OPREG_TEMPLATE_OPTION(PLAIN, 1, __VA_ARGS__)
#define ASCENDC_TPL_DTYPE_DECL(name, ...) OPREG_TEMPLATE_OPTION(PLAIN, 8, __VA_ARGS__)
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) OPREG_TEMPLATE_OPTION(DTYPE, 8, __VA_ARGS__)
#define ASCENDC_TPL_FORMAT_DECL(name, ...) OPREG_TEMPLATE_OPTION(FORMAT, 8, __VA_ARGS__)
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) OPREG_TEMPLATE_OPTION(TASK, 8, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_SEL ASCENDC_TPL_BOOL_DECL
#define ASCENDC_TPL_DTYPE_SEL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_DATATYPE_SEL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_FORMAT_SEL ASCENDC_TPL_FORMAT_DECL
#define ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL ASCENDC_TPL_KERNEL_TYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_SEL(...) OPREG_TEMPLATE_OPTION(TASK_ONLY, 0, __VA_ARGS__)
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) OPREG_TEMPLATE_OPTION(NOTE, 0, 0)
#define ASCENDC_TPL_TILING_STRUCT_SEL(...) OPREG_TEMPLATE_OPTION(NOTE, 0, 0)
#define ASCENDC_TPL_ARGS_SEL(...) {__VA_ARGS__}

// A header without a guard may repeat these two. CANN's operator compiler reads the first of each (asc-devkit's
// kernel_info_infer.py), so each use brings back the empty definition for the next.
#define OPREG_DECLARE_ONCE(...)
#define OPREG_SELECT_ONCE(...)
#pragma push_macro("OPREG_DECLARE_ONCE")
#pragma push_macro("OPREG_SELECT_ONCE")
#undef OPREG_DECLARE_ONCE
#undef OPREG_SELECT_ONCE
#define OPREG_DECLARE_ONCE(...) constexpr ::opreg::TemplateRow OPREG_DECLARED_ARGUMENTS = {__VA_ARGS__};
#define OPREG_SELECT_ONCE(...) constexpr std::initializer_list<::opreg::TemplateRow> OPREG_SELECTED_ARGUMENTS = {__VA_ARGS__};
#define ASCENDC_TPL_ARGS_DECL(type, ...) OPREG_DECLARE_ONCE(__VA_ARGS__) _Pragma("pop_macro(\"OPREG_DECLARE_ONCE\")")
#define ASCENDC_TPL_SEL(...) OPREG_SELECT_ONCE(__VA_ARGS__) _Pragma("pop_macro(\"OPREG_SELECT_ONCE\")")

#endif
