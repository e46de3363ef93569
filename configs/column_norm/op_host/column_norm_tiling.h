#pragma once
#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(ColumnNormTilingData)
TILING_DATA_FIELD_DEF(uint32_t, rows);
TILING_DATA_FIELD_DEF(uint32_t, columns);  // A whole number of 32-byte blocks.
TILING_DATA_FIELD_DEF(float, gain);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(ColumnNorm, ColumnNormTilingData)

}  // namespace optiling
