// The host library's float16, which examples use to prepare and check their data.
#pragma once
#include "ascdist/numbers.h"

namespace op {

struct fp16_t {
    uint16_t val = 0;
    fp16_t() = default;
    template <typename T> requires ascdist::is_number<T>
    constexpr fp16_t(T value) : val(__builtin_bit_cast(uint16_t, half(value))) {}
    constexpr operator float() const { return __builtin_bit_cast(half, val); }
};

}  // namespace op
