import pytest

CLEAN = """\
chip: a2
params: {tiles: 4}
tensors:
  x: {dtype: float16, shape: [$tiles, 256], init: 1}
  y: {dtype: float16, shape: [$tiles, 256]}
streams:
  main:
    - kernel: k.py:scale
      type: mix(1,2)
      blocks: 2
      batchmode: true
      args: {x: x, y: y, tiles: $tiles, fast: false}
expect:
  y: {value: 2, rtol: 0.001}
delays:
  - {core: aiv0.1, pipe: MTE3, at: arrive, flag: 0, nth: 1, ms: 50}
"""


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Writes c.yaml in the working directory: the clean config, with one piece of its text replaced."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.py").touch()

    def write(old="", new="", encode=str.encode):
        assert old in CLEAN
        (tmp_path / "c.yaml").write_bytes(encode(CLEAN.replace(old, new, 1)))
        return "c.yaml"

    return write
