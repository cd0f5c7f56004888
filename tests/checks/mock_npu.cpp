// A mock of ACL and of the library of the operator y = -x, in one. Its clock is the launches: each takes
// the microseconds in the file "clock" after a flush of L2, and a tenth of that with a warm cache.
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "mock_acl.h"
#include "opreg/call.h"

namespace {
bool cold = false;
}  // namespace

extern "C" {
const char* aclrtGetSocName() { return "Ascend910B3"; }
int aclrtGetDeviceCount(unsigned* count) { return *count = 1, 0; }
int aclrtSetDevice(int) { return 0; }
int aclrtMemsetAsync(void*, size_t, int, size_t size, void*) { return cold = size > (192u << 20), 0; }

int32_t opreg_negate(OpregCall* call)
{
    call->chosen = call->variant;
    if (call->choose_only) {
        return OPREG_OK;
    }
    for (int64_t i = 0; i < call->tensors[0].shape[0]; ++i) {
        static_cast<float*>(call->tensors[1].data)[i] = -static_cast<float*>(call->tensors[0].data)[i];
    }
    double microseconds = 0;
    std::ifstream("clock") >> microseconds;
    microseconds /= cold ? 1 : 10;
    now += microseconds;
    cold = false;
    if (const char* path = getenv("MOCK_PROFILE")) {
        std::ofstream(path, std::ios::app) << "negate," << microseconds << ",1.5,0.75\n";
    }
    return OPREG_OK;
}
}
