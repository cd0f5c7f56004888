// Marks what CANN's registration libraries export, which the model has no need of.
#pragma once

#define FMK_FUNC_HOST_VISIBILITY
#define FMK_FUNC_DEV_VISIBILITY
