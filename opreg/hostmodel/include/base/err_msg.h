// Errors that host code reports. aclGetRecentErrMsg gives them to the caller.
#pragma once

#include "model/abi.h"

namespace error_message {

OPREG_API int32_t ReportInnerErrMsg(const char* file, const char* function, uint32_t line, const char* code,
                                    const char* format, ...);

}  // namespace error_message

#define REPORT_INNER_ERR_MSG(code, ...) \
    (void)error_message::ReportInnerErrMsg(__FILE__, __FUNCTION__, __LINE__, code, __VA_ARGS__)
