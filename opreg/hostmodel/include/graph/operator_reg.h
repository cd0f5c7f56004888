// An operator's prototype for the graph compiler. A call does not use it, so it only has to compile.
#pragma once

#include "graph/types.h"

namespace opreg::host {

struct Prototype {
    constexpr Prototype Next() const { return *this; }
};

}  // namespace opreg::host

#define REG_OP(type) [[maybe_unused]] constexpr auto kPrototypeOf##type = ::opreg::host::Prototype()
#define INPUT(...) Next()
#define OPTIONAL_INPUT(...) Next()
#define DYNAMIC_INPUT(...) Next()
#define OUTPUT(...) Next()
#define DYNAMIC_OUTPUT(...) Next()
#define ATTR(...) Next()
#define REQUIRED_ATTR(...) Next()
#define DATATYPE(...) Next()
#define OP_END_FACTORY_REG(type) Next();
