// What every tiling function of atvoss does on the host model.
#pragma once

#include <stdexcept>
#include <string>

namespace opreg::host {

[[noreturn]] inline void RefuseAtvoss(const std::string& function)
{
    throw std::runtime_error("this call needs " + function + ", of atvoss, which the host model does not have");
}

}  // namespace opreg::host
