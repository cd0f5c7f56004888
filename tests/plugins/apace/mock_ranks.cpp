// A mock of ACL, of HCCL and of an operator that writes ones. A launch on device d takes 10 * (d + 1) microseconds,
// but ten times that for the first three and for every seventh.
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "../../checks/mock_acl.h"
#include "opreg/call.h"

namespace {
int device = 0, launches = 0;
}  // namespace

extern "C" {
const char* aclrtGetSocName() { return "Ascend950PR_9599"; }
int aclrtGetDeviceCount(unsigned* count) { return *count = 2, 0; }
int aclrtSetDevice(int id) { return device = id, 0; }
int aclrtMemsetAsync(void*, size_t, int, size_t, void*) { return 0; }

int HcclGetRootInfo(char* root) { return strcpy(root, "from rank 0"), 0; }
int HcclCommDestroy(void* comm) { return comm != &device; }
int opregJoinRanks(const char* root, int ranks, int rank, void** comm)
{
    *comm = &device;
    return strcmp(root, "from rank 0") != 0 || ranks != 2 || rank != device;
}

int32_t opreg_op(OpregCall* call)
{
    call->chosen = call->variant;
    if (call->choose_only) {
        return OPREG_OK;
    }
    const OpregTensor& c = call->tensors[4];
    for (int64_t i = 0; i < c.shape[0] * c.shape[1]; ++i) {
        static_cast<uint16_t*>(c.data)[i] = call->communicator == &device ? 0x3f80 : 0;
    }
    const double microseconds = 10 * (device + 1) * (launches < 3 || launches % 7 == 0 ? 10 : 1);
    ++launches, now += microseconds;
    if (const char* path = getenv("MOCK_PROFILE")) {
        std::ofstream(path, std::ios::app) << device << ",_Z16OpKernelE4M3E4M3," << microseconds << "," << 80 + device << "\n"
                                           << device << ",MemSet,1,0\n";
    }
    return OPREG_OK;
}
}
