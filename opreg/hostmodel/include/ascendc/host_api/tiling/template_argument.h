// The host's side of template tiling keys: a key packs the kernel's template arguments, the first lowest.
#pragma once

#include <iostream>

#include "base/err_msg.h"
#include "graph/types.h"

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

constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;

namespace opreg::host {

// A UINT argument is packed as its place among the declared values, and any other as itself.
struct KeyField {
    const char* name;
    uint32_t bits;
    bool indexed;
    std::vector<uint64_t> declared;  // if indexed: the form; unless a list, a count of ranges and their ends; values

    std::vector<uint64_t> Values() const
    {
        const size_t listed = declared[0] == ASCENDC_TPL_UI_LIST ? 1 : 2 + 2 * declared[1];
        std::vector<uint64_t> values;
        for (size_t range = 2; range < listed; range += 2) {
            for (uint64_t value = declared[range]; value <= declared[range + 1]; ++value) {
                values.push_back(value);
            }
        }
        values.insert(values.end(), declared.begin() + listed, declared.end());
        return values;
    }
};

inline uint64_t EncodeKey(const std::vector<KeyField>& fields, const std::vector<uint64_t>& arguments)
{
    uint64_t key = 0;
    uint32_t shift = 0;
    for (size_t i = 0; i < std::min(fields.size(), arguments.size()); shift += fields[i++].bits) {
        uint64_t code = arguments[i];
        if (fields[i].indexed) {
            const std::vector<uint64_t> values = fields[i].Values();
            code = std::find(values.begin(), values.end(), code) - values.begin();
            if (code == values.size()) {
                REPORT_INNER_ERR_MSG("EZ9999", "%s = %lu is not declared", fields[i].name, arguments[i]);
                return INVALID_TILING_KEY;
            }
        }
        if (shift + fields[i].bits > 64) {
            return INVALID_TILING_KEY;
        }
        key |= code << shift;
    }
    return key;
}

}  // namespace opreg::host

#define ASCENDC_TPL_UINT_DECL(name, bits, ...) ::opreg::host::KeyField{#name, bits, true, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) ::opreg::host::KeyField{#name, 1, false, {__VA_ARGS__}}
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ::opreg::host::KeyField{#name, 8, false, {__VA_ARGS__}}
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_ARGS_DECL(type, ...) static const std::vector<::opreg::host::KeyField> g_tilingDeclareParams{__VA_ARGS__}
#define ASCENDC_TPL_SEL(...)
#define GET_TPL_TILING_KEY(...) ::opreg::host::EncodeKey(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
