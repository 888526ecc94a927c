"""The lattice of purity and ploidy, from its definition."""

import math

import numpy as np
from scipy import stats

COSTS = (4.8, 2.4, 1.2)


def copy_prior(copies, centre, cost):
    total = sum(math.exp(-cost * abs(other - centre)) for other in range(1, 80))
    return math.exp(-cost * min(abs(copies - centre), 12)) / total * (0.03 if copies == 0 else 1)


def allele_likelihood(curve, copies, purity, cost):
    if curve is None or copies > 12 or (copies == 0 and purity == 1):
        return 1
    minors = np.arange(copies // 2 + 1)
    fractions = (purity * minors + 1 - purity) / (purity * copies + 2 * (1 - purity))
    values = np.interp(fractions, np.linspace(0, 0.5, len(curve)), curve)
    return np.average(values, weights=np.exp(-cost * (copies // 2 - minors)))


def log_likelihood(levels, curves, ploidy, purity, strayings, cost):
    mean = purity * ploidy + 2 * (1 - purity)
    totals = []
    for unevenness, subclonal, has_heavy_tails in strayings:
        total = 0
        for (level, variance, vote, normal), curve in zip(
            levels, curves or [None] * len(levels), strict=True
        ):
            exact = (level * mean - normal * (1 - purity)) / purity
            spread = math.sqrt(variance + (unevenness * max(level, 0.5)) ** 2)
            lower, density = math.floor(max(exact, 0)), 1e-3
            for copies in (lower, lower + 1):
                prior = copy_prior(copies, ploidy * normal / 2, cost)
                clonal = stats.t.pdf(
                    level,
                    3 if has_heavy_tails else 7,
                    (purity * copies + normal * (1 - purity)) / mean,
                    spread,
                )
                density += (1 - subclonal) * prior * clonal * allele_likelihood(curve, copies, purity, cost)
                if exact >= 0:
                    density += subclonal * prior * (1 - abs(exact - copies)) * mean / purity
            total += vote * math.log(density)
        totals.append(total)
    return np.logaddexp.reduce(totals) - math.log(len(strayings))
