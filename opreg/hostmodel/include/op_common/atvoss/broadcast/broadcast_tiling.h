// The model has no atvoss, so its names do not compile. Some operators want only the headers that this one includes.
#pragma once

#include "op_common/log/log.h"
#include "op_common/op_host/util/opbase_export.h"
#include "op_common/op_host/util/platform_util.h"
