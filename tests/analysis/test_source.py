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
        ("k.py", "v = HERE()\ntries = 0\nwhile v != 1:\n    v = read()", True),
        ("k.py", "n = HERE()\nwhile read() != n:\n    pass", False),
        ("k.py", "while not self.ready:\n    HERE()", True),
        ("k.py", "while i < n:\n    if not HERE():\n        continue\n    i += 1", True),
        ("k.py", "while seen < n:\n    if HERE():\n        seen += 1", True),
        ("k.py", "for _ in range(9):\n    if not done:\n        done = HERE()", True),
        ("k.py", "for i in range(9):\n    left = n - i * 8\n    if left <= 0:\n        break\n    HERE()", False),
        ("k.py", "for i in range(9):\n    while True:\n        if read():\n            break\n    HERE()", False),
        ("k.py", "while i < n:\n    if i % 2:\n        HERE()\n    i += step", False),
        ("k.asc", "void f() {\n  int v = HERE();\n  while (v != 1) v = Get();\n}", True),
        ("k.asc", "for (int v = 0; v != 1; v = HERE());", True),
        ("k.asc", "for (;;) {\n  HERE();\n  if (ready_) return;\n}", True),
        ("k.asc", "for (int i = 0; i < 9 && !ready_; ++i)\n  HERE();", True),
        ("k.asc", "for (int i = 0; i < 9; ++i) {\n  if (HERE() == 0) { Rest(); } else { break; }\n}", True),
        ("k.asc", "struct K {\n  void f() { run([&] {\n    while (!HERE()) {}\n  }); }\n};", True),
        ("k.asc", "#pragma unroll\nfor (int i = 0; i < this->tiles * 2; i += step) {\n  HERE();\n}", False),
        ("k.asc", "for (int i = 0; i < n; i++) {\n  if (i >= last) break;\n  HERE();\n}", False),
        ("k.asc", "do {\n  HERE();\n} while (0);", False),
        ("k.asc", "switch (role) {\n  case Role::A: while (!HERE()) {}\n}", True),
        ("k.py", "for _ in range(9):\n    if not HERE():\n        continue\n    break", True),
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
