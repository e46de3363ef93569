import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascdist.ascendc.initialisers import array_initialisers
from ascdist.ascendc.specialisations import constrained_overloads
from ascdist.ascendc.tokens import tokenize
from tests.asc.copy.kit import counting, numbers
from tests.asc.cube.kit import product
from tests.support import CHIPS

X = counting((4, 32), np.float32)
PADDED = np.pad(X[:, :5], ((0, 0), (1, 2)), constant_values=-0.5)
BORDERED = np.pad(X[:, :4].T, ((0, 0), (1, 3)), constant_values=9)
COPIES = {
    "strided": (CHIPS, X[:, 8:16]),
    "padded": (CHIPS, PADDED),
    "sliced": (CHIPS, np.c_[X[::3, 2:10], X[::3, 14:22]]),
    "atomic": (CHIPS, X[0] + 100),
    "filled": (CHIPS, [2.5] * 30 + [100] * 2),
    "raw-padded": (CHIPS, PADDED),
    "raw-atomic": (CHIPS, X[0] + 100),
    "built-in": (["a2"], X[:, 8:16]),
    "bordered": (["950"], BORDERED),
    "raw-bordered": (["950"], BORDERED),
}
"""In the order of the kernel's cases."""


def copy(run_kernel, which, chip):
    return run_kernel("movement.asc:copies", {"x": X, "y": np.full(32, 100, np.float32), "which": which}, chip=chip)


@pytest.mark.parametrize(("name", "chip"), [(name, chip) for name, (chips, _) in COPIES.items() for chip in chips])
def test_copies(run_kernel, name, chip):
    result = copy(run_kernel, list(COPIES).index(name), chip)
    assert result.verdict == "proved", result
    assert_array_equal(result.tensors["y"], np.ravel(COPIES[name][1]))


def test_a_race_names_both_copies(run_kernel, line_of):
    (race,) = copy(run_kernel, len(COPIES), "a2").errors
    assert {site.line for site in race.sites} == {line_of("movement.asc", mark) for mark in ("load", "store")}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("on_pointers", [0, 1])
def test_a_product_with_bias_relu_and_a_cast(run_kernel, chip, on_pointers):
    a, b, bias = numbers((32, 64), np.float16, 1), numbers((64, 48), np.float16, 2), numbers(48, np.float32, 3)
    arguments = {"a": a, "b": b, "bias": bias, "c": np.zeros((32, 48), np.float16), "which": on_pointers}
    result = run_kernel("movement.asc:product", arguments, chip=chip)
    assert result.verdict == "proved", result
    assert_array_equal(result.tensors["c"], (product(a, b) + bias).clip(0))


def rewritten(source):
    tokens = tokenize(source)
    changes = constrained_overloads(tokens)
    return "".join(changes.get(position, token.text) for position, token in enumerate(tokens)).replace(" ", "")


@pytest.mark.parametrize(
    ("primary", "arguments", "head"),
    [
        ("int k = (2 > 1)", "A::B", "<int k = (2 > 1)> requires (k == (A::B))"),
        (
            "class T, bool b = true",
            "P<int, 2>",
            "<class T = P<int, 2>, bool b = true> requires (__is_same(T, P<int, 2>) && b == (true))",
        ),
        ("int", "3", "<int ascdist_parameter_0 = 3> requires (ascdist_parameter_0 == (3))"),
    ],
)
def test_a_specialisation_in_its_class_becomes_a_constrained_overload(primary, arguments, head):
    start = f"struct S {{ template <{primary}> R<int> f(); template "
    assert rewritten(f"{start}<> R<int> f<{arguments}>() {{}} }};") == f"{start}{head} R<int> f() {{}} }};".replace(
        " ", ""
    )


@pytest.mark.parametrize(
    "source",
    [
        "namespace a::b { template <int k> void f(); template <> void f<1>() {} }",
        'extern "C++" { template <int k> void f(); template <> void f<1>() {} }',
        "struct S { template <class T> struct C; template <> struct C<int*> {}; template <class T> struct C<T*> {}; };",
    ],
)
def test_what_a_constraint_cannot_stand_for_is_left_alone(source):
    assert rewritten(source) == source.replace(" ", "")


@pytest.mark.parametrize(
    ("constructor", "expected"),
    [("constexpr S(int x) { a[0] = x; }", ["a", "d"]), ("S(int x) { a[0] = x; }", []), ("constexpr S() : a{} {}", [])],
)
def test_arrays_that_a_constexpr_constructor_fills_are_initialised_first(constructor, expected):
    tokens = tokenize(f"struct S {{ {constructor} int a[2]; static int b[2]; int c[1] = {{}}; private: T d[N]; }};")
    assert [tokens[position - 3].text for position in array_initialisers(tokens)] == expected
