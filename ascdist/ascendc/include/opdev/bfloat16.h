// The host library's bfloat16.
#pragma once
#include "ascdist/numbers.h"

namespace op {
using bfloat16 = bfloat16_t;
}
