// The instructions of A2 and A3 that take pointers, as bisheng builds them in. Only some units parse them: see
// optional_parts.py.
#pragma once

#include "intrinsics/copies.h"
#include "intrinsics/vector.h"

using namespace opreg::host::builtins;
