#pragma once

#include <stdio.h>

#include "model/debug.h"
