// The cube core's basic interfaces. The Matmul interface is in lib/matmul_intf.h.
#pragma once

#include "cube/mmad.h"
#include "cube/tiling.h"
#if __NPU_ARCH__ == 3510
#include "cube/mx.h"
#endif
