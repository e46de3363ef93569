// A kernel with a template tiling key, a tiling struct of its own, and the name of a function of the C library.
#include "../inc/output.h"
#include "ascendc/host_api/tiling/template_argument.h"

namespace shapes {
struct Narrow {
    uint32_t count = 5, step;
    struct { float low, high; } ranges[2];
};
struct Wide {
    uint64_t step, count;
};
}  // namespace shapes

#define LAST_MODE 9
ASCENDC_TPL_ARGS_DECL(Floor,
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, ASCENDC_TPL_INPUT(0)),
    ASCENDC_TPL_UINT_DECL(mode, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 2, 4, LAST_MODE),
    ASCENDC_TPL_BOOL_DECL(wide, 0, 1), );
ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY), ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_FLOAT16),
                         ASCENDC_TPL_UINT_SEL(mode, ASCENDC_TPL_UI_RANGE, 1, 2, 4), ASCENDC_TPL_BOOL_SEL(wide, 0)),
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIC_ONLY), ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16),
                         ASCENDC_TPL_UINT_SEL(mode, ASCENDC_TPL_UI_LIST, LAST_MODE), ASCENDC_TPL_BOOL_SEL(wide, 1)));

template <typename T, uint32_t mode, bool wide>
__global__ __aicore__ void floor(GM_ADDR x, GM_ADDR out, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(shapes::Narrow);
    REGISTER_TILING_FOR_TILINGKEY("mode == LAST_MODE", shapes::Wide);
    GET_TILING_DATA(data, tiling);
    float high = 0;
    if constexpr (!wide) {
        GET_TILING_DATA_PTR_WITH_STRUCT(shapes::Narrow, inGm, tiling);
        GET_TILING_DATA_MEMBER(shapes::Narrow, step, step, tiling);
        high = inGm->ranges[1].high + step;
    }
    if constexpr (mode == 4) {
        GET_TILING_DATA_WITH_STRUCT(shapes::Wide, other, tiling);
    }
    Output(out, sizeof(T), mode, TILING_KEY_VAR, data.count, data.step, high, g_coreType == AscendC::AIC);
}
