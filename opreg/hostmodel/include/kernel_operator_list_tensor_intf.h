#pragma once

#include "kernel_operator.h"
#include "model/tensor_list.h"
