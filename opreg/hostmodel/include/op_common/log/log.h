// The logging and checking macros of CANN's operator libraries. Errors become the reason of a refusal.
#pragma once

// Operators count on CANN's header to bring these in.
#include <sys/syscall.h>
#include <unistd.h>

#include <cinttypes>
#include <iostream>
#include <sstream>

#include "base/alog_pub.h"
#include "base/err_msg.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "graph/utils/type_utils.h"

constexpr int32_t OP_MODULE_ID = OP;

namespace Ops::Base {

inline uint64_t GetTid() { return syscall(SYS_gettid); }

inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }

inline std::string ToString(const gert::Shape& shape)
{
    std::string text;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        text += (axis == 0 ? "" : ", ") + std::to_string(shape.GetDim(axis));
    }
    return "[" + text + "]";
}

// What a message calls its subject, which is a text or a context.
inline std::string GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const char* name) { return name == nullptr ? "nil" : name; }
inline std::string GetOpInfo(const gert::ComputeNodeInfo* node) { return node == nullptr ? "nil" : node->GetNodeName(); }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }

}  // namespace Ops::Base

namespace opreg::host {

// The arguments of a message that the model drops are compiled, and never evaluated.
template <typename... Arguments>
char Unlogged(const Arguments&...);

// Reports "<form>: <subject>, <what it is>, <what it should be>".
template <typename... Details>
void ReportInvalid(const char* file, uint32_t line, const char* form, const Details&... details)
{
    std::ostringstream text;
    const char* separator = ": ";
    ((text << separator << details, separator = ", "), ...);
    error_message::ReportInnerErrMsg(file, "", line, "EZ9999", "invalid %s%s", form, text.str().c_str());
}

}  // namespace opreg::host

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define OP_LOGD(...) do { (void)sizeof(::opreg::host::Unlogged(__VA_ARGS__)); } while (0)
#define OP_LOGI OP_LOGD
#define OP_LOGW OP_LOGD
#define OP_LOGE(subject, ...) do { (void)sizeof(subject); REPORT_INNER_ERR_MSG("EZ9999", __VA_ARGS__); } while (0)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define OP_LOGE_LIBOPAPI_REPORT OP_LOGE
#define OpLogSub OP_LOGD
#define OpLogErrSub OP_LOGD
#define D_OP_LOGD OP_LOGD
#define D_OP_LOGI OP_LOGD
#define D_OP_LOGW OP_LOGD
#define D_OP_LOGE OP_LOGE
#define OP_CHECK_IF(condition, log, leave) do { if (condition) { log; leave; } } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)

#define OPREG_INVALID(form, subject, ...) ::opreg::host::ReportInvalid(__FILE__, __LINE__, form, __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(...) OPREG_INVALID("input", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) OPREG_INVALID("input shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) OPREG_INVALID("input size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) OPREG_INVALID("input format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) OPREG_INVALID("input dtype", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) OPREG_INVALID("attr", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) OPREG_INVALID("attr size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) OPREG_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) OPREG_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) OPREG_INVALID("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) OPREG_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) OPREG_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) OPREG_INVALID("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) OPREG_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) OPREG_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) OPREG_INVALID("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) OPREG_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) OPREG_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) OPREG_INVALID("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) OPREG_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) OPREG_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) OPREG_INVALID("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) OPREG_INVALID("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) OPREG_INVALID("tensor counts", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) OPREG_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) OPREG_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) OPREG_INVALID("values", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) OPREG_INVALID("list size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) OPREG_INVALID("list size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG(...) OPREG_INVALID("configuration", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(...) OPREG_INVALID("configuration", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIGS_WITH_REASON(...) OPREG_INVALID("configurations", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) OPREG_INVALID("stride", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(...) OPREG_INVALID("argument", __VA_ARGS__)
