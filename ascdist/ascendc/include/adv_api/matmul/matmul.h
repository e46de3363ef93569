#include "lib/matmul/matmul.h"
