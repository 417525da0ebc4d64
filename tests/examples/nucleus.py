"""Checks sampled tokens against top-p sampling in f64."""

import numpy as np
from numpy.typing import NDArray

# Two f32 softmaxes differ in their last bits. So a draw or a cut that falls within this share of
# the whole probability from the edge between two tokens may go either way.
SLACK = 1e-5


def wrong_draws(
    logits: NDArray[np.float32],
    randoms: NDArray[np.float64],
    temperature: float,
    p: float,
    tokens: NDArray[np.int64],
) -> int:
    """Counts the tokens that rounding cannot explain. Each array has a row for each sequence."""
    wrong = 0
    for row, draws, chosen in zip(logits.astype(np.float64), randoms, tokens, strict=True):
        order = np.argsort(-row, kind="stable")
        chances = np.exp((row[order] - row.max()) / temperature)
        chances /= chances.sum()
        running = np.cumsum(chances)
        soonest, latest = np.searchsorted(running[:-1], [p - SLACK, p + SLACK])
        ranks = np.argsort(order)[chosen]
        right = (chosen >= 0) & (ranks <= latest) & (chances[ranks] > 0)
        right &= running[ranks] >= draws * running[soonest] - SLACK
        right &= running[ranks] - chances[ranks] <= draws * running[latest] + SLACK
        wrong += int(np.count_nonzero(~right))
    return wrong
