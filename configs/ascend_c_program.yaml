# An Ascend C file with its own main(), which allocates, launches and checks. It needs g++.
chip: a2
program: kernels/ring_sum.asc
defines: {BLOCKS: 4}
sweep: {defines.BLOCKS: [1, 2, 5]}
