// `Matmul` and its registration, which depend on macros that the source defines first.
#pragma once
#pragma GCC system_header
#include "lib/matmul/matmul.h"

#ifdef ASCENDC_CUBE_ONLY
#define ASCDIST_MATMUL MatmulImpl
#define REGIST_MATMUL_OBJ(...) \
    if (!::ascdist::REGIST_MATMUL_OBJ{false, __VA_ARGS__}.Returns()) { \
    } else return
#else
#define ASCDIST_MATMUL MatmulClient
#if ENABLE_CV_COMM_VIA_SSBUF != 0
#define ASCDIST_BY_SSBUF true
#else
#define ASCDIST_BY_SSBUF false
#endif
#define REGIST_MATMUL_OBJ(...) \
    const ::ascdist::REGIST_MATMUL_OBJ ascdist_registration{ASCDIST_BY_SSBUF, __VA_ARGS__}; \
    if (ascdist_registration.Returns()) return
#endif
#define REGIST_MATMUL_OBJ_STATIC(...) REGIST_MATMUL_OBJ(__VA_ARGS__)
#define REGIST_CUBE_OBJ(...) REGIST_MATMUL_OBJ(__VA_ARGS__)

namespace AscendC {

template <class A, class B, class C, class Bias = C, const auto& kConfig = CFG_NORM, class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, typename...> class Policy = Impl::Detail::MatmulPolicy>
using Matmul = ASCDIST_MATMUL<A, B, C, Bias, kConfig, Callbacks, Policy>;

}  // namespace AscendC
