// Graph capture: a stream that is being captured records its work, which runs only when the graph is executed.
#pragma once

#include <functional>
#include <string>

#include "acl/acl.h"
#include "model/launch.h"

namespace opreg::host {

// device.cpp. Makes `code` this thread's last error, and `why` its recent message.
aclError Refuse(aclError code, const std::string& why);
// The same for a launch, which has no status to return.
void RefuseLaunch(const std::string& why);

// A piece of work, given the stream that it runs on.
using Task = std::function<aclError(aclrtStream)>;

bool IsCapturing(aclrtStream stream);
// Records the task if the stream is being captured, and runs it otherwise.
aclError Enqueue(aclrtStream stream, Task task);
// With a copy of the launch's arguments.
void RecordLaunch(const LaunchRequest& request);

// An event that is recorded in a capture brings each stream that waits for it into that capture.
void MarkEvent(aclrtEvent event, aclrtStream stream);
aclError FollowEvent(aclrtStream stream, aclrtEvent event);

// Each refuses a call that a capture in progress forbids.
aclError CheckStreamWait(const char* function, aclrtStream stream);
aclError CheckDeviceWait(const char* function);
aclError CheckBlockingAccess(const char* function);

}  // namespace opreg::host
