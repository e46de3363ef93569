// The `asc_*` C API. Its declarations are in ascdist/c_api/.
#pragma once
#include <kernel_operator.h>
