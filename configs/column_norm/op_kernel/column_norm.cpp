// Divides each element by its column's mean (tiling key 0), or subtracts that mean (key 1), and applies a gain.
#include "kernel_operator.h"

using namespace AscendC;

template <typename T, bool kSubtract>
class ColumnNorm {
public:
    __aicore__ ColumnNorm(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, const ColumnNormTilingData& tiling) : tiling_(tiling) {
        x_.SetGlobalBuffer((__gm__ T*)x);
        y_.SetGlobalBuffer((__gm__ T*)y);
        sums_.SetGlobalBuffer((__gm__ T*)workspace);
        pipe_.InitBuffer(in_, 2, tiling.columns * sizeof(T));
        pipe_.InitBuffer(out_, 2, tiling.columns * sizeof(T));
        pipe_.InitBuffer(mean_, tiling.columns * sizeof(T));
    }

    __aicore__ void Process() {
        const uint32_t core = GetBlockIdx(), cores = GetBlockNum(), rows = tiling_.rows, columns = tiling_.columns;
#ifdef IDLE_CORES_RETURN
        if (core >= rows) return;
#endif
        if (core < rows) {
            LocalTensor<T> sum = out_.AllocTensor<T>();
            Sum(sum, x_, core, rows, cores);
            Store(sums_[core * columns], sum);
        }
        SyncAll();

        LocalTensor<T> mean = mean_.Get<T>();
        Sum(mean, sums_, 0, rows < cores ? rows : cores, 1);
        Muls(mean, mean, T(1.0f / rows), columns);
        for (uint32_t row = core; row < rows; row += cores) {
            LocalTensor<T> values = Load(x_[row * columns]), result = out_.AllocTensor<T>();
            if constexpr (kSubtract) Sub(result, values, mean, columns);
            else Div(result, values, mean, columns);
            Muls(result, result, T(tiling_.gain), columns);
            in_.FreeTensor(values);
            Store(y_[row * columns], result);
        }
    }

private:
    __aicore__ void Sum(const LocalTensor<T>& sum, const GlobalTensor<T>& from, uint32_t row, uint32_t end, uint32_t step) {
        Duplicate(sum, T(0), tiling_.columns);
        for (; row < end; row += step) {
            LocalTensor<T> values = Load(from[row * tiling_.columns]);
            Add(sum, sum, values, tiling_.columns);
            in_.FreeTensor(values);
        }
    }

    __aicore__ LocalTensor<T> Load(const GlobalTensor<T>& from) {
        LocalTensor<T> values = in_.AllocTensor<T>();
        DataCopy(values, from, tiling_.columns);
        in_.EnQue(values);
        return in_.DeQue<T>();
    }

    __aicore__ void Store(const GlobalTensor<T>& to, LocalTensor<T> values) {
        out_.EnQue(values);
        values = out_.DeQue<T>();
        DataCopy(to, values, tiling_.columns);
        out_.FreeTensor(values);
    }

    const ColumnNormTilingData& tiling_;
    TPipe pipe_;
    TQue<TPosition::VECIN, 2> in_;
    TQue<TPosition::VECOUT, 2> out_;
    TBuf<TPosition::VECCALC> mean_;
    GlobalTensor<T> x_, y_, sums_;
};

extern "C" __global__ __aicore__ void column_norm(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(0)) {
        ColumnNorm<DTYPE_X, false>(x, y, GetUserWorkspace(workspace), data).Process();
    } else if (TILING_KEY_IS(1)) {
        ColumnNorm<DTYPE_X, true>(x, y, GetUserWorkspace(workspace), data).Process();
    }
}
