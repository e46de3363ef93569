// The element types that g++ lacks, and each type's name in Python.
#pragma once
#include <cstdint>
#include <type_traits>

using half = _Float16;
using float16_t = half;
using float32_t = float;

namespace ascdist {

template <typename Bits>
struct Stored {
    Bits bits;
    Stored() = default;
    constexpr explicit Stored(Bits value) : bits(value) {}
};

template <typename T>
constexpr bool is_number = std::is_arithmetic_v<T> || std::is_same_v<T, half>;

// A type that is only stored and moved by scalar code.
template <int kId>
struct Packed : Stored<uint8_t> {
    Packed() = default;
    constexpr Packed(int bits) : Stored(uint8_t(bits)) {}
};

}  // namespace ascdist

struct bfloat16_t : ascdist::Stored<uint16_t> {
    bfloat16_t() = default;
    template <typename T> requires ascdist::is_number<T>
    constexpr bfloat16_t(T value) : Stored(Nearest(float(value))) {}
    constexpr operator float() const { return __builtin_bit_cast(float, uint32_t(bits) << 16); }

private:
    static constexpr uint16_t Nearest(float value) {
        const auto word = __builtin_bit_cast(uint32_t, value);
        return value != value ? word >> 16 | 0x40 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
    }
};

using float8_e4m3_t = ascdist::Packed<0>;
using float8_e5m2_t = ascdist::Packed<1>;
using float8_e8m0_t = ascdist::Packed<2>;
using hifloat8_t = ascdist::Packed<3>;
using float4_e2m1x2_t = ascdist::Packed<4>;
using float4_e1m2x2_t = ascdist::Packed<5>;
using int4b_t = ascdist::Packed<6>;
using int4x2_t = int4b_t;
using fp8_e4m3fn_t = float8_e4m3_t;
using fp8_e5m2_t = float8_e5m2_t;
using fp8_e8m0_t = float8_e8m0_t;
using fp4x2_e2m1_t = float4_e2m1x2_t;
using fp4x2_e1m2_t = float4_e1m2x2_t;

namespace AscendC {
using ::int4b_t, ::fp8_e4m3fn_t, ::fp8_e5m2_t, ::fp8_e8m0_t, ::fp4x2_e2m1_t, ::fp4x2_e1m2_t;
}

namespace ascdist {

template <typename T>
constexpr const char* IntegerName() {
    constexpr const char* names[2][4] = {{"uint8", "uint16", "uint32", "uint64"}, {"int8", "int16", "int32", "int64"}};
    if constexpr (std::is_enum_v<T>) return IntegerName<std::underlying_type_t<T>>();
    else if constexpr (std::is_integral_v<T>) return names[std::is_signed_v<T>][__builtin_ctz(sizeof(T))];
    else return nullptr;
}

// Null for a type that is not an element type.
template <typename T> inline constexpr const char* kTypeName = IntegerName<T>();
template <> inline constexpr const char* kTypeName<half> = "float16";
template <> inline constexpr const char* kTypeName<float> = "float32";
template <> inline constexpr const char* kTypeName<double> = "float64";
template <> inline constexpr const char* kTypeName<bfloat16_t> = "bfloat16";
template <> inline constexpr const char* kTypeName<float8_e4m3_t> = "float8_e4m3fn";
template <> inline constexpr const char* kTypeName<float8_e5m2_t> = "float8_e5m2";
template <> inline constexpr const char* kTypeName<float8_e8m0_t> = "float8_e8m0fnu";
template <> inline constexpr const char* kTypeName<hifloat8_t> = "hifloat8";
template <> inline constexpr const char* kTypeName<float4_e2m1x2_t> = "float4_e2m1fn";
template <> inline constexpr const char* kTypeName<float4_e1m2x2_t> = "float4_e1m2";
template <> inline constexpr const char* kTypeName<int4b_t> = "int4";

template <typename T> inline constexpr int64_t kBits = 8 * sizeof(T);
template <> inline constexpr int64_t kBits<float4_e2m1x2_t> = 4;
template <> inline constexpr int64_t kBits<float4_e1m2x2_t> = 4;
template <> inline constexpr int64_t kBits<int4b_t> = 4;

template <typename To, typename From>
To Reinterpret(const From& from) {
    union Both {
        Both(const From& value) : from(value) {}
        From from;
        To to;
    };
    return Both(from).to;
}

template <size_t kBytes>
using Unsigned = std::conditional_t<kBytes == 1, uint8_t,
                 std::conditional_t<kBytes == 2, uint16_t, std::conditional_t<kBytes == 4, uint32_t, uint64_t>>>;

}  // namespace ascdist
