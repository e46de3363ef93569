import pytest

from ascdist.ascendc.forwarding import expand
from ascdist.ascendc.rewrite import rewrite


def rewritten(source):
    return " ".join(rewrite(source).text.split())


@pytest.mark.parametrize(
    "source",
    [
        'const char* text = "k<<<1>>>(__gm__)";',
        'auto raw = R"(__global__ ")";',
        "template <class T> friend S& operator<<<T>(S&, T);",
        "std::vector<std::vector<std::vector<int>>>(3);",
    ],
)
def test_plain_cpp_is_left_alone(source):
    assert rewrite(source).text == source


def test_a_vector_function_marks_its_own_extent():
    declaration, definition = rewritten("__simd_vf__ void f(int); __simd_vf__ void f(int n) { g(); }").split(";", 1)
    assert declaration == "void f(int)"
    assert definition.index("{") < definition.index("VectorFunction") < definition.index("g()")


def test_a_launch_keeps_its_lines():
    text = rewrite("k<A<B>><<<f(a > b), 0,\n s>>>(x,\n y);\nnext;").text
    assert text.splitlines()[3] == "next;"
    assert " ".join(text.split()) == "k<A<B>> (x, y), ::ascdist::Launch(f(a > b), 0, s); next;"


@pytest.mark.parametrize(
    ("parameters", "names"),
    [
        ("void", ""),
        ("__gm__ uint8_t* __restrict__ x, unsigned int n = 1 < 2, float y[]", "x n y"),
        (
            "const Tiling, ns::Tiling, Pair<A, B> pair, __gm__ int*",
            "ascdist_parameter_0 ascdist_parameter_1 pair ascdist_parameter_3",
        ),
        ("Args... rest", "rest..."),
    ],
)
def test_a_kernel_notes_each_parameter(parameters, names):
    assert f'{{"k", "{names}",' in rewritten(f"__global__ __vector__ void k({parameters}) {{}}")


@pytest.mark.parametrize(
    ("source", "types"),
    [
        ("__mix__(1, 1) __global__ void k() {}", {"mix(1,1)"}),
        ("__global__ __cube__ void k(); __global__ void k() {}", {"cube"}),
        ("__global__ __mix__(1, RATIO) void k() {}", {None}),
        ("__global__ void k() { KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); }", {"mix(1,2)"}),
        ("__global__ void k() { Mmad(); }", {"cube"}),
    ],
)
def test_kernel_types(source, types):
    assert rewrite(source).kernel_types == types


@pytest.mark.parametrize(
    "source", ["void f(__ubuf__ float*) const;", "n = sizeof(__ubuf__ float*) * 2;", "{ __ubuf__ float* p[2]; }"]
)
def test_only_casts_and_arrays_gain_a_memory(source):
    assert "ascdist" not in rewritten(source)


@pytest.mark.parametrize(
    ("header", "cpp"),
    [
        (
            "void F(int n = g()) const => asc.f(n, n);",
            'void F(int n = g()) const { ::ascdist::Call("asc.f($0, $0)", n).Send(); }',
        ),
        (
            "void* F() => self.f(`a.b`, dtype[T]);",
            'void* F() { return ::ascdist::Call("$2.f($0, $1)", a.b, ::ascdist::Type<T>{}, *this); }',
        ),
        ("x = PY(len(len));", 'x = ::ascdist::Call("len($0)", len);'),
        (
            "if (x) PY(asc.f(m[:2]));",
            'if (x) ::ascdist::Call("asc.f($0)", ::ascdist::Elements{m, uint64_t(2)}).Send();',
        ),
    ],
)
def test_the_forwarding_notation(header, cpp):
    assert expand(header, raw=False) == cpp
