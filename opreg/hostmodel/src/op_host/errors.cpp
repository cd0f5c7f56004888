// The errors that an operator's host code reports.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "acl/acl.h"
#include "base/err_msg.h"

int32_t error_message::ReportInnerErrMsg(const char* file, const char*, uint32_t line, const char*, const char* format, ...)
{
    char reason[512];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof(reason), format, values);
    va_end(values);
    // Each caller on the way out adds a message, and the first is the cause.
    const char* earlier = aclGetRecentErrMsg();
    const char* slash = strrchr(file, '/');
    char text[1024];
    snprintf(text, sizeof(text), "%s%s%s (%s:%u)", earlier ? earlier : "", earlier ? "; " : "", reason, slash ? slash + 1 : file, line);
    opreg::host::NoteError(text);
    return 0;
}
