"""ascdist against a search of every interleaving, on random protocols.

For the long run: ASCDIST_ORACLE_EXAMPLES=5000 pytest -s --timeout=0 tests/oracle/test_agreement.py
"""

import os
from collections import Counter
from itertools import count

from hypothesis import HealthCheck, Phase, given, reject, seed, settings
from hypothesis import strategies as st

from tests.oracle.comparison import compare
from tests.oracle.generator import draw_protocol
from tests.oracle.search import TooLargeError

EXAMPLES = int(os.environ.get("ASCDIST_ORACLE_EXAMPLES", "200"))
SEED = int(os.environ.get("ASCDIST_ORACLE_SEED", "0"))
KINDS = {"deadlock", "race", "same-pipe-hazard", "counter-overflow", "double-set", "leftover-flag", "queue-misuse"}

# Left to choose each value itself, Hypothesis draws many near copies, and rare faults go unseen.
protocols = st.randoms(use_true_random=True).map(draw_protocol)


def test_verdicts_agree_with_the_search(tmp_path):
    outcomes, kinds = Counter(), Counter()
    paths = (tmp_path / f"protocol{number}.py" for number in count())

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(protocols)
    def agree(protocol):
        try:
            outcome, errors = compare(protocol, next(paths))
        except TooLargeError:
            outcomes["too large to search"] += 1
            reject()
        outcomes[outcome] += 1
        kinds.update(errors)

    agree()
    print(f"\noutcomes: {dict(outcomes)}\nfaulty protocols by kind: {dict(kinds)}")
    assert outcomes["proved"] >= 0.99 * (outcomes["proved"] + outcomes["passed"])
    assert min(outcomes["proved"], outcomes["failed"]) >= EXAMPLES / 4
    assert set(kinds) == KINDS
