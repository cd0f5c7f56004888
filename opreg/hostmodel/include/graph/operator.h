// The graph compiler's operators. Shared headers include this for its types and library headers alone.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/ge_error_codes.h"
#include "graph/tensor.h"
#include "graph/types.h"
