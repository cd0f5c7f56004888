// The basic interfaces that only some units parse: see optional_parts.py.
#pragma once

#include "extras/buffers.h"
#include "extras/builtins.h"
#include "extras/control.h"
#include "extras/group_barrier.h"
#include "extras/tracing.h"
#include "extras/vector.h"
