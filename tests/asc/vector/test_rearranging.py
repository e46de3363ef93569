import numpy as np
import pytest

from ascdist import asc
from tests.asc.vector.kit import assert_writes, blank, noise, places, proved, run
from tests.support import assert_fails

X = noise(512)
PICKS = np.random.default_rng(2).permutation(200)[:70].astype(np.uint32)


def test_brcb_fills_a_block_with_each_element():
    outcome = proved(lambda z, x: asc.brcb(z, x, 2, asc.BrcbRepeatParams(2, 16)), blank(256), X)
    assert_writes(outcome, places(range(64), 2, 2, 16, 8), np.repeat(X[:16], 8))
    assert outcome.read[1] == list(range(16))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_gather_reads_only_what_its_offsets_name(dtype):
    x = X.astype(dtype)
    offsets = PICKS * np.uint32(x.itemsize)
    outcome = proved(lambda z, x, offsets: asc.gather(z, x, offsets, 32, 70), blank(128, dtype), x, offsets)
    assert_writes(outcome, range(70), x[PICKS + 32 // x.itemsize])
    assert outcome.read[1:] == [sorted(PICKS + 32 // x.itemsize), list(range(70))]


def test_scatter_writes_only_what_its_offsets_name():
    outcome = proved(lambda z, x, offsets: asc.scatter(z, x, offsets, 0, 70), blank(200), X, PICKS * 4, chip="950")
    assert_writes(outcome, PICKS, X[:70])


def test_gatherb_moves_blocks():
    blocks = PICKS[:8] % 64
    outcome = proved(lambda z, x, at: asc.gatherb(z, x, at, 1, asc.GatherRepeatParams()), blank(128), X, blocks * 32)
    assert_writes(outcome, range(64), X.reshape(-1, 8)[blocks])


@pytest.mark.parametrize(
    ("call", "offset", "kind"),
    [(asc.gather, 2, "misaligned"), (asc.gather, 1 << 20, "out-of-bounds"), (asc.scatter, 0, "illegal-use")],
)
def test_bad_offsets_and_a_scatter_on_2201(call, offset, kind):
    outcome = run(lambda z, x, offsets: call(z, x, offsets, 0, 8), blank(8), X, np.full(8, offset, np.uint32))
    assert_fails(outcome.result, kind)


@pytest.mark.parametrize(("pattern", "kept"), [(1, slice(0, 128, 2)), (6, slice(3, 128, 4)), (7, slice(128))])
def test_gather_mask_with_a_built_in_pattern(pattern, kept):
    def call(z, x):
        assert asc.gather_mask(z, x, pattern, False, 0, asc.GatherMaskParams(1, 2, 8, 0)) == len(X[kept])

    assert_writes(proved(call, blank(160), X), range(len(X[kept])), X[kept])


def test_gather_mask_with_bits_and_a_count():
    kept = X.reshape(-1, 128)[:2, :70][:, X[:70] > 0]

    def call(z, x, bits):
        assert asc.gather_mask(z, x, bits, True, 70, asc.GatherMaskParams(1, 2, 16, 0)) == kept.size

    outcome = proved(call, blank(160), X, np.packbits(X[:256] > 0, bitorder="little"))
    assert_writes(outcome, range(kept.size), kept)


def test_transposes():
    def call(z, x, work):
        asc.transpose(z, x)
        asc.transpose(z[256:], x, work, asc.TransposeParamsExt(2, 3, 2, 8, asc.TransposeType.TRANSPOSE_NCHW2NHWC))

    x = X.astype(np.float16)
    outcome = proved(call, blank(384, np.float16), x, blank(4096, np.uint8))
    assert_writes(outcome, range(352), [*x[:256].reshape(16, 16).T.flat, *x[:96].reshape(2, 3, 16).swapaxes(1, 2).flat])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_trans_data_to_5hd_turns_sixteen_rows(dtype):
    per_block = 32 // np.dtype(dtype).itemsize

    def call(z, x):
        rows, blocks = [x[2 * per_block * n :] for n in range(16)], [z[per_block * n :] for n in range(16)]
        asc.trans_data_to_5hd(blocks, rows, asc.TransDataTo5HDParams(False, False, 2, 16, 1))

    x = X.astype(dtype)[: 32 * per_block]
    assert_writes(proved(call, blank(512, dtype), x), range(len(x)), x.reshape(16, -1).T)


def test_trans_data_to_5hd_uses_half_blocks_of_bytes():
    def call(z, x):
        lists = ([tensor.get_phy_addr(32 * n) for n in range(16)] for tensor in (z, x))
        asc.trans_data_to_5hd(*lists, asc.TransDataTo5HDParams(True, False), asc.int8)

    x = noise(512, np.int8)
    assert_writes(
        proved(call, blank(512, np.int8), x), places(range(16, 32), 16, 1, 1, 32), x.reshape(16, 32)[:, :16].T
    )


def test_interleaving_and_back():
    def call(z, x):
        asc.interleave(z, z[16:], x, x[16:], 16)
        asc.de_interleave(z[32:], z[48:], z, 32)

    assert_writes(proved(call, blank(64), X, chip="950"), range(64), [X[:32].reshape(2, 16).T.flatten(), X[:32]])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_full_sort_equals_sorted_runs_merged(dtype):
    def call(scores, indices, x, numbers, runs, merged):
        run_length = asc.get_sort_len(32, x.dtype)
        asc.sort32(runs, x, numbers, 4)
        lists = asc.MrgSortSrcList(x.dtype, *(runs[run_length * n :] for n in range(4)))
        asc.mrg_sort(merged, lists, asc.MrgSort4Info([32] * 4))
        asc.extract(scores, indices, merged, 4)
        asc.sort(merged, x, numbers, runs, 4, is_full_sort=True)
        asc.extract(scores[128:], indices[128:], merged, 4)

    x = np.rint(X[:128]).astype(dtype)
    spaces = blank(512, dtype), blank(512, dtype)
    outcome = proved(call, blank(256, dtype), blank(256, np.uint32), x, np.arange(128, dtype=np.uint32), *spaces)
    order = np.argsort(-x, kind="stable")
    assert_writes(outcome, range(256), [x[order]] * 2)
    assert_writes(outcome, range(256), [order] * 2, tensor=1)


def test_a_merge_can_stop_when_a_list_runs_out():
    def call(z, first, second):
        taken = [0] * 4
        asc.mrg_sort(z, asc.MrgSortSrcList(asc.float32, first, second), [2, 3, 0, 0], taken, 3, 1, True)
        assert taken == [2, 1, 0, 0]

    outcome = proved(call, blank(16), np.float32([9, 1, 6, 2]), np.float32([8, 3, 5, 4, 2, 5]))
    assert_writes(outcome, range(6), [9, 1, 8, 3, 6, 2])
