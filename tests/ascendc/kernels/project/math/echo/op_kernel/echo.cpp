#include "../inc/output.h"
#include "../neighbour/stray.h"
#include "op_kernel/math_util.h"
#include "op_kernel/platform_util.h"

using namespace AscendC;

constexpr int RANK = 7;

template <typename T>
__simt_vf__ LAUNCH_BOUND(1024) void OnThreads(__gm__ T* out) {
    out[threadIdx.x] = 1;  // @threads
}

template <typename T>
struct Sorter {
    SortConfig config;  // @member
    void Run();
};

template <typename T>
void Sorter<T>::Run() {}

template <typename T>
void Deep(const LocalTensor<T>& values) {
    AscendC::PhiloxRandom<10>(values);  // @deep
}

template <typename T>
void Middle() { Deep(LocalTensor<T>()); }

template <typename T>
void OnlyForIntegers() { static_assert(std::is_integral_v<T>); }

template <typename T> struct Choice { static constexpr int kValue = 1; };
#ifdef BROKEN_SPECIALISATION
template <> struct Choice<float> { static constexpr int kValue = 2; SortConfig config; };
#endif

extern "C" __global__ __aicore__ void echo(GM_ADDR x, GM_ADDR out, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    KERNEL_TASK_TYPE(2, KERNEL_TYPE_MIX_AIC_1_2);
    GET_TILING_DATA(data, tiling);
#if TILING_KEY_VAR == 1
    Output(out, data.small, data.sizes[0], data.sizes[1], data.sizes[2], data.part.shift, data.part.flag, data.gain, sizeof data);
#endif
    if (TILING_KEY_IS(1)) {
        return;
    } else if (TILING_KEY_IS(2)) {
        if (g_coreType == AIV && GetBlockIdx() == 1) {
            Output(out, sizeof data, sizeof(DTYPE_SOURCE_VALUES), ORIG_DTYPE_X == DT_FLOAT16, Choice<float>::kValue,
                   Ops::Base::CeilAlign(33u, Ops::Base::GetUbBlockSize()), Ops::Base::CeilDiv<uint8_t>(250, 16));
        }
    } else if (TILING_KEY_IS(3)) {
        Output(out, GetUserWorkspace(workspace) == workspace, workspace - GetSysWorkSpacePtr());
        WriteByte(workspace, 63);
    } else if (TILING_KEY_IS(4)) {
        ListTensorDesc list(x);
        TensorDesc<float> last;
        uint64_t shape[2];
        last.SetShapeAddr(shape);
        list.GetDesc(last, 2);
        Output(out, list.GetSize(), *list.GetDataPtr<float>(1), *last.GetDataPtr(), last.GetShape(0), last.GetShape(1));
    } else if (TILING_KEY_IS(5) || TILING_KEY_IS(6)) {
        asc_vf_call<OnThreads<float>>(dim3(4), (__gm__ float*)out);  // @launch
        Sorter<float>().Run();
        Middle<float>();
    } else if (TILING_KEY_IS(7)) {
        OnlyForIntegers<DTYPE_BIAS>();
    }
}
