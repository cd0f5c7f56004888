#pragma once

#include "../kernel_operator_list_tensor_intf.h"
