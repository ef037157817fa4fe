"""What the reproductions share: Markdown rows, Monte Carlo errors and a pool of processes."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

METHODS = ["msis", "mnis", "mrrcs", "dcs", "mccd", "mcc", "mrcc1", "mrcc2"]  # the paper's order


def papers_order(screening):
    """By score alone, even where a coincidence of extreme values tops it, unless it iterated."""
    if screening.selection.options.iterate:
        return screening.ranking
    return np.argsort(-screening.scores.round(10), kind="stable")  # rounding errors break no ties


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(title, *cells):
    print(f"\n### {title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def table(title, names, rows):
    header(title, *names)
    for cells in rows:
        row(*cells)


def median_error(values):
    """The standard error of a median, from resampling the replications."""
    return np.median(np.random.default_rng(0).choice(values, (500, len(values))), axis=1).std()


def mean_and_error(values, digits=3):
    return f"{np.mean(values):.{digits}f} ± {np.std(values) / len(values) ** 0.5:.{digits}f}"


def processes():
    """One for each core. Each job should then run on one thread."""
    return ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,))
