// In a program, device memory is closed to host code, as it is on a device. Launches and ACL's copies open it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <vector>

namespace opreg::host {

size_t PageBytes();
// Reports host code that touches closed memory, and ends the process.
void WatchHostAccess();
// The block is whole pages, and the device buffer lies somewhere in it.
void CloseToHost(void* block, size_t bytes);
void ReturnToHost(void* block);

// While one lives, some closed memory is open to every thread.
class DeviceAccess {
public:
    DeviceAccess();  // all of it
    explicit DeviceAccess(const void* pointer);
    DeviceAccess(const DeviceAccess&) = delete;
    ~DeviceAccess();

private:
    std::vector<uintptr_t> opened_;
};

}  // namespace opreg::host
