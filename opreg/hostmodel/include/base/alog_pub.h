// CANN's log. The model keeps none: an error also goes through REPORT_INNER_ERR_MSG, which reaches the caller.
#pragma once

#include <cstdint>

#define DLOG_DEBUG 0x0
#define DLOG_INFO 0x1
#define DLOG_WARN 0x2
#define DLOG_ERROR 0x3
#define DLOG_NULL 0x4
#define MSG_LENGTH 1024

enum { DLOG_TYPE_DEBUG = 0, DLOG_TYPE_RUN = 1 };
enum { OP = 63 };

inline int32_t AlogCheckDebugLevel(uint32_t, int32_t) { return 0; }
inline int32_t AlogRecord(uint32_t, uint32_t, int32_t, const char*, ...) { return 0; }
inline int32_t CheckLogLevel(int32_t, int32_t) { return 0; }
inline void DlogRecord(int32_t, int32_t, const char*, ...) {}
