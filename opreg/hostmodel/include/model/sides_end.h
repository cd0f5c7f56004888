// Ends the headers that sides.h gives to both sides.
#pragma once

// Without OPREG_WITH_SIDES, the user's code serves both sides too.
#ifdef OPREG_WITH_SIDES
#pragma clang force_cuda_host_device end

// What device code has under the names of the C library.
extern "C" __attribute__((device)) int printf(const char* format, ...);
__attribute__((device)) float sqrt(float value);
extern "C" __attribute__((device)) double sqrt(double value) noexcept;
__attribute__((device)) float abs(float value);
extern "C" __attribute__((device)) int abs(int value) noexcept;
__attribute__((device)) int64_t abs(int64_t value);
#endif
