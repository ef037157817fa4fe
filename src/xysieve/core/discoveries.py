"""The floor of p-values, and control of the false discovery rate."""

import numpy as np

from xysieve.core.arrays import Floats

SMALLEST_P = 1e-300  # which stands for all that are smaller


def pvalues_from(log_p: Floats) -> Floats:
    """From their natural logs, and never zero."""
    return np.maximum(np.exp(log_p), SMALLEST_P)


def qvalues(pvalues: Floats, uncounted: int = 0) -> Floats:
    """Benjamini and Hochberg's adjusted p-values.

    The `uncounted` smallest do not raise the cut for the others, which is only stricter.
    SciPy has them too, but importing ``scipy.stats`` takes longer than a small analysis.
    """
    order = np.argsort(pvalues)[::-1]
    adjusted = np.empty(len(order))
    counts = np.maximum(np.arange(len(order), 0, -1) - uncounted, 1)
    adjusted[order] = np.minimum.accumulate(pvalues[order] * len(order) / counts)
    return np.minimum(adjusted, 1.0)
