// What a kernel knows of the other ranks. The host has HCCL put it in device memory.
#pragma once

#include "apace_context.h"

namespace opreg::apace {

struct CommContext {
    Apace::AivComm::CommUdmaContext udmaCtx;
    Apace::AivComm::CommUbmemContext ubmemCtx;
};

}  // namespace opreg::apace
