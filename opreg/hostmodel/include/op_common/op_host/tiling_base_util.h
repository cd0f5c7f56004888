#pragma once

#include "op_common/op_host/util/platform_util.h"
#include "op_common/op_host/util/shape_util.h"
#include "register/op_impl_registry.h"
