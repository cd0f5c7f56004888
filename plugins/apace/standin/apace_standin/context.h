// The stand-in's communication contexts, and the host class that fills them in.
#pragma once

#include "acl/acl.h"
#include "apace_standin/hccl.h"

namespace Apace::AivComm {

constexpr uint32_t COMM_MAX_RANK_NUM = 64;
constexpr uint32_t COMM_WORKSPACE_SIZE = 512;

// Only a rank's own window has an address here, so a kernel reaches the others through a collective alone.
struct CommUdmaContext {
    uint32_t rankId, rankSize;
    uint64_t commBufferAddrs[COMM_MAX_RANK_NUM];
    HcclComm link;
};

struct CommUbmemContext {
    uint32_t rankId, rankSize;
    HcclComm link;
};

}  // namespace Apace::AivComm

template <class = void>
class CommChannelBuilder {
public:
    explicit CommChannelBuilder(HcclComm comm) : comm_(comm) {}

    // `data` and `barrier` lie within the `bytes` at `host`.
    void* CreateDeviceContext(void* host, uint64_t bytes, const char* tag, Apace::AivComm::CommUdmaContext* data,
                              Apace::AivComm::CommUbmemContext* barrier)
    {
        bool fresh = false;
        void* device = Apace::Standin::TaggedMemory(comm_, tag, bytes, fresh);
        if (device != nullptr && fresh) {
            void* window = nullptr;
            uint64_t windowBytes = 0;
            HcclGetRankId(comm_, &data->rankId);
            HcclGetRankSize(comm_, &data->rankSize);
            HcclGetHcclBuffer(comm_, &window, &windowBytes);
            data->commBufferAddrs[data->rankId] = reinterpret_cast<uintptr_t>(window);
            data->link = comm_;
            *barrier = {data->rankId, data->rankSize, comm_};
            aclrtMemcpy(device, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE);
        }
        return device;
    }

private:
    HcclComm comm_;
};
