#pragma once

#include "parts/std.h"
