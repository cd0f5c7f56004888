#pragma once

#include "../inc/half.h"

constexpr uint32_t COUNT = 64;
