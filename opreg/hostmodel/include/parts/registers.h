// The Ascend 950's register API. kernel_operator.h includes it where the driver finds one of its words in a unit.
#pragma once

#include "registers/compute.h"
#include "registers/function.h"
#include "registers/masks.h"
#include "registers/transfer.h"
