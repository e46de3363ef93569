#include "register/tilingdata_base.h"

namespace optiling {
constexpr uint32_t RANK = 2;
#define SIZES (RANK + 1)

BEGIN_TILING_DATA_DEF(EchoPart)
TILING_DATA_FIELD_DEF(int16_t, shift)
TILING_DATA_FIELD_DEF(bool, flag)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(EchoTiling)
TILING_DATA_FIELD_DEF(uint8_t, small);
TILING_DATA_FIELD_DEF_ARR(int64_t, SIZES, sizes);
TILING_DATA_FIELD_DEF_STRUCT(EchoPart, part);
TILING_DATA_FIELD_DEF(float, gain);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(Echo, EchoTiling)
REGISTER_TILING_DATA_CLASS(Echo_2, EchoPart)
}  // namespace optiling
