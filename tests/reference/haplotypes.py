"""The scores of cells that phase the sites for each other, as sums over every genotype and phase.

A site is ``(phase, {owner: (reference reads, alternative reads)})``.
"""

import math
from functools import cache
from itertools import pairwise, product

import numpy as np
from scipy import stats

FLIPPED, OUTLIERS = 0.02, 0.001


def seen_share(model, fraction):
    share = model.bias * fraction / (model.bias * fraction + 1 - fraction)
    return model.error + (1 - 2 * model.error) * share


@cache
def row_chances(model, counts, imbalance):
    """With the alternative allele on A, on B, on neither and on both."""
    shares = seen_share(model, np.array([(1 + imbalance) / 2, (1 - imbalance) / 2, 0, 1]))
    concentration, reads = 1 / model.overdispersion - 1, sum(counts)
    chances = stats.betabinom.pmf(counts[1], reads, concentration * shares, concentration * (1 - shares))
    return (1 - OUTLIERS) * chances + OUTLIERS / (reads + 1)


def joint(model, sites, imbalances):
    """The chance of all the reads together with each genotype of each site, as sites × genotypes."""
    total = np.zeros((len(sites), 4))
    for switched in product((0, 1), repeat=len(sites)):
        prior = math.prod(model.switch if a != b else 1 - model.switch for a, b in pairwise(switched)) / 2
        weights = []
        for (phase, rows), switch in zip(sites, switched, strict=True):
            on_a = 0.5 if phase < 0 else FLIPPED if phase ^ switch else 1 - FLIPPED
            priors = np.r_[model.heterozygous * np.array([on_a, 1 - on_a]), model.homozygous]
            weights.append(priors * math.prod(row_chances(model, rows[own], imbalances[own]) for own in rows))
        sums = np.sum(weights, axis=1, keepdims=True)
        total += prior * sums.prod() * np.array(weights) / sums
    return total


def curve(model, sites, imbalances, owner, tried):
    chances = [
        joint(model, sites, [*imbalances[:owner], own, *imbalances[owner + 1 :]])[0].sum() for own in tried
    ]
    return np.log(chances / joint(model, sites, imbalances)[0].sum())


def moments(model, sites, imbalances, owner):
    sums = np.zeros(4)
    for (_, rows), genotypes in zip(sites, joint(model, sites, imbalances), strict=True):
        if owner in rows:
            others = genotypes / row_chances(model, rows[owner], imbalances[owner])
            others /= others.sum()
            (reference, alternative), reads = rows[owner], sum(rows[owner])
            share, slope = others @ seen_share(model, np.array([0.5, 0.5, 0, 1])), (others[0] - others[1]) / 2
            weight = slope / (share * (1 - share) * (1 + (reads - 1) * model.overdispersion))
            excess = (alternative - reference) ** 2 / reads - 1 - (reads - 1) * others[2:].sum()
            sums += [
                weight * (alternative - reads * share),
                weight * reads * slope,
                excess,
                (reads - 1) * others[:2].sum(),
            ]
    return sums


def pooled(sites, labels, pool, overdispersion):
    """One pool's reads of both alleles at each site, before rounding."""
    return [
        sum(
            (
                np.array(counts) / (1 + (sum(counts) - 1) * overdispersion)
                for own, counts in rows.items()
                if labels[own] == pool
            ),
            np.zeros(2),
        )
        for _, rows in sites
    ]
