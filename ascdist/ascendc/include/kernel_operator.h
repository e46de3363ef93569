// The `AscendC::` API. Its declarations are in ascdist/, which is precompiled and comes before the user's first line.
#pragma once
#include <cassert>

// On the chip, `assert` also takes a message.
#undef assert
#ifdef NDEBUG
#define assert(...) void(0)
#else
#define assert(condition, ...) \
    ((condition) ? void(0) : (__VA_OPT__(printf(__VA_ARGS__),) __assert_fail(#condition, __FILE__, __LINE__, __func__)))
#endif
#define ascendc_assert assert
