#pragma once

#include "aclnn/opdev/platform.h"
