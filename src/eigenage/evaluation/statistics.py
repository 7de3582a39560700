"""How sure we are of a mean error. People are what is sampled: their scans go together."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from eigenage.imaging.volume import Doubles

RESAMPLES = 2000
SIGN_FLIPS = 10_000
DRAWS_AT_ONCE = 2**22

People = NDArray[np.intp]  # for each scan, its person's number


def bootstrap_intervals(values: Doubles, people: People) -> Doubles:
    """The 95% interval of the mean, for each row of values by scan."""
    totals, scans = _by_person(values, people), np.bincount(people)
    random, size = np.random.default_rng(0), len(scans)

    def times_drawn(count: int) -> Doubles:
        draws = random.integers(size, size=(count, size))
        return np.array([np.bincount(draw, minlength=size) for draw in draws], float)

    means = [totals @ each.T / (each @ scans) for each in _in_parts(times_drawn, RESAMPLES, size)]
    return np.quantile(np.hstack(means), [0.025, 0.975], axis=1).T


def sign_flip_p_values(differences: Doubles, people: People) -> Doubles:
    """For each row of paired differences by scan: two-sided, against a mean of zero."""
    totals = _by_person(differences, people)
    random, size = np.random.default_rng(0), totals.shape[1]
    observed = np.abs(totals.sum(axis=1, keepdims=True)) * (1 - 1e-9)  # ties count

    def signs(count: int) -> Doubles:
        return np.where(random.integers(2, size=(count, size), dtype=bool), 1.0, -1.0)

    parts = _in_parts(signs, SIGN_FLIPS, size)
    as_large = sum((np.abs(totals @ each.T) >= observed).sum(axis=1) for each in parts)
    return np.asarray((as_large + 1) / (SIGN_FLIPS + 1))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(map(float, adjusted.clip(max=1)))


def _by_person(values: Doubles, people: People) -> Doubles:
    return np.array([np.bincount(people, row) for row in values])


def _in_parts(draw: Callable[[int], Doubles], total: int, size: int) -> Iterator[Doubles]:
    step = max(1, DRAWS_AT_ONCE // size)
    return (draw(min(step, total - start)) for start in range(0, total, step))
