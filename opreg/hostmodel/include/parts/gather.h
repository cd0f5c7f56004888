// The interfaces that reorder elements within UB.
#pragma once

#include "gather/select.h"
#include "gather/sort.h"
#include "gather/topk.h"
#include "gather/transpose.h"
