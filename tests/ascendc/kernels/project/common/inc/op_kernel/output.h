#pragma once
#include "kernel_operator.h"

template <typename... Values>
__aicore__ void Output(GM_ADDR out, Values... values) {
    AscendC::GlobalTensor<float> tensor;
    tensor.SetGlobalBuffer((__gm__ float*)out);
    int position = 0;
    (tensor.SetValue(position++, float(values)), ...);
}
