// Marks what CANN's operator library exports. The model's is all inline.
#pragma once

#define OPBASE_API
