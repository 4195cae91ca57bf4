"""Summaries of angular errors, and comparisons between methods."""

from typing import Any

import numpy as np

from greycard.errors import require
from greycard.types import Array

STATISTICS = ("count", "mean", "median", "trimean", "best25", "worst25", "p95", "max")


def summarise(errors: Array) -> dict[str, Any]:
    ordered, quarter = np.sort(errors), max(len(errors) // 4, 1)
    q1, median, q3, p95 = np.percentile(ordered, [25, 50, 75, 95])
    values = ordered.mean(), median, (q1 + 2 * median + q3) / 4, ordered[:quarter].mean(), ordered[-quarter:].mean()
    return dict(zip(STATISTICS, [len(errors), *map(float, (*values, p95, ordered[-1]))], strict=True))


def summarise_runs(errors: Array) -> dict[str, Any]:
    """Each statistic of runs x images, averaged over the runs."""
    runs = [summarise(run) for run in errors]
    averaged = {name: float(np.mean([run[name] for run in runs])) for name in STATISTICS}
    return averaged | {"count": runs[0]["count"], "runs": len(runs), "deviation": float(errors.mean(1).std())}


def mean_interval(values: Array) -> list[float]:
    """A 95% bootstrap interval for the mean. Neighbouring shots are alike, so runs of them are drawn together."""
    blocks = np.array_split(values, max(min(len(values), 30), len(values) // 10))
    sums, sizes = np.array([[block.sum(), len(block)] for block in blocks]).T
    rng = np.random.default_rng(0)
    means = [
        sums[draw].sum() / sizes[draw].sum() for draw in (rng.integers(len(sums), size=len(sums)) for _ in range(2000))
    ]
    return [float(bound) for bound in np.percentile(means, [2.5, 97.5])]


def compare(errors: Array, baseline: Array) -> dict[str, Any]:
    """Paired on the same images. A negative difference means smaller errors than the baseline's."""
    require("report", "scipy")
    from scipy.stats import wilcoxon

    differences = errors - baseline
    p = float(wilcoxon(differences).pvalue) if differences.any() else 1.0
    return {"difference": float(differences.mean()), "difference_interval": mean_interval(differences), "wilcoxon_p": p}


def calibration(errors: Array, radii: Array) -> dict[str, float]:
    """How often the truth lies within the radius, and the surer half's mean error as a share of the other half's."""
    sure, unsure = np.array_split(errors[np.argsort(radii, kind="stable")], 2)
    ratio = sure.mean() / unsure.mean() if unsure.any() else 1.0
    return {"within_radius": float((errors <= radii).mean()), "sure_to_unsure": float(ratio)}
