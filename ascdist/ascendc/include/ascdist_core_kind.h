// What differs between the build for an AIC and the one for an AIV. Nothing in ascdist/ may depend on it.
#pragma once

#ifdef ASCDIST_AIC
#define g_coreType (::AscendC::AIC)
#define ASCEND_IS_AIC constexpr(true)
#define ASCEND_IS_AIV constexpr(false)
#define __DAV_CUBE__ 1
#define SPLIT_CORE_CUBE 1
#if __NPU_ARCH__ == 2201
#define __DAV_C220_CUBE__ 1
#else
#define __DAV_C310_CUBE__ 1
#endif
#else
#define g_coreType (::AscendC::AIV)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_AIV constexpr(true)
#define __DAV_VEC__ 1
#define SPLIT_CORE_VEC 1
#if __NPU_ARCH__ == 2201
#define __DAV_C220_VEC__ 1
#else
#define __DAV_C310_VEC__ 1
#endif
#endif

#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC
