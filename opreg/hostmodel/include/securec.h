// The bounds-checked C library calls that CANN's host code uses.
#pragma once

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

using errno_t = int;
#define EOK 0

inline errno_t memset_s(void* to, size_t room, int value, size_t count)
{
    if (to == nullptr || room == 0) {
        return to == nullptr ? EINVAL : ERANGE;
    }
    memset(to, value, count < room ? count : room);
    return count <= room ? EOK : ERANGE;
}

inline errno_t memmove_s(void* to, size_t room, const void* from, size_t count)
{
    if (to == nullptr || from == nullptr || room == 0 || count > room) {
        return to == nullptr || from == nullptr ? EINVAL : ERANGE;
    }
    memmove(to, from, count);
    return EOK;
}

inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t count) { return memmove_s(to, room, from, count); }

inline errno_t strcpy_s(char* to, size_t room, const char* from)
{
    return from == nullptr ? EINVAL : memmove_s(to, room, from, strlen(from) + 1);
}

inline errno_t strcat_s(char* to, size_t room, const char* from)
{
    const size_t used = to == nullptr ? room : strnlen(to, room);
    return used == room ? EINVAL : strcpy_s(to + used, room - used, from);
}

inline int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list values)
{
    const size_t limit = count < room ? count + 1 : room;
    const int length = vsnprintf(to, limit, format, values);
    return static_cast<size_t>(length) < limit ? length : -1;
}

inline int snprintf_s(char* to, size_t room, size_t count, const char* format, ...)
{
    va_list values;
    va_start(values, format);
    const int length = vsnprintf_s(to, room, count, format, values);
    va_end(values);
    return length;
}

#define sprintf_s(to, room, ...) snprintf_s(to, room, room, __VA_ARGS__)
