"""What a witness promises."""

FATAL = ("deadlock", "counter-overflow", "queue-misuse")


def replay_hits(finding, replayed):
    """Whether the run under the finding's witness hit it, or a fatal fault on the way to it."""
    observed = [other for other in replayed.errors if other.observed]
    return any(other.identity == finding.identity or other.kind in FATAL for other in observed)
