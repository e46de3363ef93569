"""`dst = a + b` and its kin, on whole local tensors."""

from ascdist import asc

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "|": "bitwise_or", "&": "bitwise_and"}
_COMPARISONS = {"<": "LT", ">": "GT", "<=": "LE", ">=": "GE", "==": "EQ", "!=": "NE"}


def assign(dst: asc.LocalTensor, symbol: str, left: asc.LocalTensor, right: asc.LocalTensor) -> None:
    if symbol in _ARITHMETIC:
        getattr(asc, _ARITHMETIC[symbol])(dst, left, right, dst.get_size())
    else:
        asc.compare(dst, left, right, asc.CMPMODE[_COMPARISONS[symbol]], left.get_size())
