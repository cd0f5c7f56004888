// opreg's host model of the Ascend C interfaces. docs/host-model.md says what it covers and what it checks.
#pragma once

#include "model/as_pointers.h"
#include "model/builtins.h"
#include "model/composed.h"
#include "model/copy.h"
#include "model/debug.h"
#include "model/operators.h"
#include "model/queue.h"
#include "model/reduce.h"
#include "model/select.h"
#include "model/system.h"
#include "model/vector.h"
#include "parts/cube.h"
#include "parts/gather.h"
#include "parts/math.h"

// The compile driver leaves out those that a unit does not name: see optional_parts.py.
#ifndef OPREG_WITHOUT_CONSTANTS
#include "parts/constants.h"
#endif
#ifndef OPREG_WITHOUT_EXTRAS
#include "parts/extras.h"
#endif
#ifndef OPREG_WITHOUT_LIBRARY
#include "parts/library.h"
#endif
#ifndef OPREG_WITHOUT_STD
#include "parts/std.h"
#endif
#ifndef OPREG_WITHOUT_INTERNALS
#include "parts/internals.h"
#endif
#if __NPU_ARCH__ == 2201 && !defined(OPREG_WITHOUT_INTRINSICS)
#include "parts/intrinsics.h"
#endif
#if __NPU_ARCH__ == 3510 && !defined(OPREG_WITHOUT_ASCEND950)
#include "parts/ascend950.h"
#endif
#if __NPU_ARCH__ == 3510 && !defined(OPREG_WITHOUT_REGISTERS)
#include "parts/registers.h"
#endif
