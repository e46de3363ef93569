"""The configs that are timed."""

from pathlib import Path

KERNELS = Path(__file__).with_name("kernels")
LARGEST_CHIP = "950PR_9599"


def single(kernel, chip="a2", tensors=None, **launch):
    launch["kernel"] = str(KERNELS / kernel)
    return {"chip": chip, "tensors": tensors or {}, "streams": {"main": [launch]}}


def vector_pipeline(tiles):
    tensors = {name: {"shape": [tiles, 128], "init": 1} for name in "xyz"}
    return single("beside_peers.py:vector_pipeline", tensors=tensors, args=[*"xyz", tiles]) | {"expect": {"z": 2}}


def barrier_loop(parties, rounds):
    return single("beside_peers.py:barrier_loop", LARGEST_CHIP, type="mix(0,1)", blocks=parties, args=[rounds])


def ring(ai_cores, tiles, chip="a2"):
    tensors = {"w": {"shape": [ai_cores, 512]}}
    return single(
        "beside_peers.py:cube_vector_ring", chip, tensors, type="mix(1,2)", blocks=ai_cores, args=["w", tiles]
    )


def one_barrier():
    return single("beside_peers.py:one_barrier", LARGEST_CHIP, type="mix(1,2)", blocks=36)


def feature(kernel, tiles, chip="a2", **launch):
    tensors = {"x": {"shape": [tiles, 128], "init": 1}, "y": {"shape": [tiles, 128]}}
    return single(kernel if ":" in kernel else f"features.py:{kernel}", chip, tensors, args=["x", "y", tiles], **launch)


def queued_launches(count):
    config = feature("own_tile", 1)
    config["streams"]["main"] *= count
    return config


def synchronised_launches(count):
    return {"chip": "a2", "program": str(KERNELS / "launches.py"), "argv": [str(count)]}


def matmul(m, n=1024, k=1024):
    tensors = {
        "a": {"dtype": "float16", "shape": [m, k], "init": 1},
        "b": {"dtype": "float16", "shape": [k, n], "init": 0.5},
        "c": {"shape": [m, n]},
    }
    config = single("features.py:matmul", tensors=tensors, type="cube", blocks=24, args=[*"abc", m, n, k])
    return config | {"expect": {"c": k / 2}}
