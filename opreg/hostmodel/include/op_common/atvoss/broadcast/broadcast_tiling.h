// The model has none of this header's names. Some operators want only the headers that it includes.
#pragma once

#include "op_common/log/log.h"
#include "op_common/op_host/util/opbase_export.h"
#include "op_common/op_host/util/platform_util.h"
