"""A pick's tolerance: the fraction by which its score may lie below the best score in the pool."""

import math


def threshold_above(score: float, tolerance: float) -> float:
    """The score that another row must exceed to beat `score` by more than the tolerance."""
    return score / (1 - tolerance) if score > 0 else score / (1 + tolerance)


def shortfall(score: float, highest: float) -> float:
    """How far `score` lies below `highest`, as a fraction of it. Inverts `threshold_above`."""
    if highest <= score:
        return 0.0
    return (highest - score) / abs(highest) if highest else math.inf


def unproved(score: float) -> float:
    """The tolerance that holds without any proof."""
    return 1.0 if score >= 0 else math.inf
