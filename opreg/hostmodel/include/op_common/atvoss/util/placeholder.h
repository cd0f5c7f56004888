#pragma once

#include "op_common/atvoss/util/dag.h"
