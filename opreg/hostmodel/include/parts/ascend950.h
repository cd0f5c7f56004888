// The basic interfaces that only an Ascend 950 has, beside its registers and its cube: see optional_parts.py.
#pragma once

#include "ascend950/control.h"
#include "ascend950/copies.h"
#include "ascend950/limits.h"
