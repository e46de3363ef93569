import pytest

from ascdist.findings import Frame
from ascdist.source import assigned_name, conditional_loops


def frame_at_mark(tmp_path, name, text):
    path = tmp_path / name
    path.write_text(text)
    return Frame(str(path), text[: text.index("HERE")].count("\n") + 1)


@pytest.mark.parametrize(
    ("name", "text", "polls"),
    [
        ("k.py", "while HERE() != 1:\n    pass", True),
        ("k.py", "while not done:\n    done = HERE()", True),
        ("k.py", "for _ in range(9):\n    if HERE():\n        break", True),
        ("k.py", "for _ in range(9):\n    total += HERE()", False),
        ("k.py", "while i < n:\n    total += HERE()\n    i += 1", False),
        ("k.py", "while read():\n    pass\nHERE()", False),
        ("k.asc", "while (true) {\n  if (HERE() == 1) { break; }\n}", True),
        ("k.asc", "do {\n  v = HERE();\n} while (v != 1);", True),
        ("k.asc", "while (*flag != 1) /* HERE */;", True),
        ("k.asc", "for (int i = 0; i < n; i++) {\n  sum += HERE(); // no break\n}", False),
        ("k.asc", "while (Get() != 1) {}\nHERE();", False),
    ],
)
def test_loops_that_a_value_can_end(tmp_path, name, text, polls):
    assert bool(conditional_loops((frame_at_mark(tmp_path, name, text),))) is polls


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("    self.x_local = asc.LocalTensor(HERE)", "self.x_local"),
        ("AscendC::LocalTensor<float> mine(AscendC::TPosition::VECCALC, HERE);", "mine"),
        ("  LocalTensor<half> a = queue.AllocTensor<half>(); // HERE", "a"),
        ("    return asc.LocalTensor(addr=HERE)", ""),
    ],
)
def test_the_name_that_a_line_gives(tmp_path, line, name):
    assert assigned_name(frame_at_mark(tmp_path, "k.txt", line)) == name
