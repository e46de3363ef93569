"""Makes a report's edits in the files that they name, as a user would."""

from collections import defaultdict
from pathlib import Path

import ascdist


def run(config):
    return ascdist.run(config, engine="inline")


def apply_edits(findings):
    """Findings that share a fix share its edits, which are made once."""
    by_line = defaultdict(list)
    for edit in dict.fromkeys(edit for finding in findings for edit in finding.edits):
        by_line[edit.file, edit.line].append(edit)
    for file in {file for file, _ in by_line}:
        lines = []
        for number, line in enumerate(Path(file).read_text().splitlines(), 1):
            texts = defaultdict(list)
            for edit in by_line[file, number]:
                texts[edit.action].append(edit.text)
            lines += texts["insert-before"] + (texts["replace"] if texts["replace"] or texts["delete"] else [line])
            lines += sorted(texts["insert-after"], key=lambda text: len(text.lstrip()) - len(text))
        Path(file).write_text("\n".join(lines) + "\n")
