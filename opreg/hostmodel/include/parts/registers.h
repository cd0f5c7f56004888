// The Ascend 950's register API. Only some units parse it: see optional_parts.py.
#pragma once

#include "registers/compute.h"
#include "registers/function.h"
#include "registers/masks.h"
#include "registers/tensor_modes.h"
#include "registers/transfer.h"
