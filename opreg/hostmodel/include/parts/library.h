// The high-level interfaces that only some units parse: see optional_parts.py.
#pragma once

#include "library/filters.h"
#include "library/formats.h"
#include "library/norms.h"
#include "library/softmax.h"
