// What the mocks of ACL share. Events read the clock `now`, in microseconds, which a mock's launches advance.
#pragma once

#include <cstdlib>
#include <cstring>

namespace {
double now = 0;
}  // namespace

extern "C" {
int aclInit(const char*) { return 0; }
int aclFinalize() { return 0; }
int aclrtResetDevice(int) { return 0; }
int aclrtCreateStream(void** stream) { return *stream = &now, 0; }
int aclrtDestroyStream(void*) { return 0; }
int aclrtSynchronizeStream(void*) { return 0; }
int aclrtMalloc(void** memory, size_t size, int) { return *memory = malloc(size), 0; }
int aclrtFree(void* memory) { return free(memory), 0; }
int aclrtMemcpy(void* to, size_t, const void* from, size_t size, int) { return memcpy(to, from, size), 0; }
int aclrtCreateEvent(double** event) { return *event = new double, 0; }
int aclrtDestroyEvent(double* event) { return delete event, 0; }
int aclrtRecordEvent(double* event, void*) { return *event = now, 0; }
int aclrtEventElapsedTime(float* ms, double* start, double* end) { return *ms = (*end - *start) / 1000, 0; }
}
