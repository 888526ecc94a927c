"""The likelihood of allele counts, as a sum over every phase."""

import math
from itertools import product

from scipy import stats


def site_chance(model, reference, alternative, fraction):
    """The chance of the counts, where the haplotype with the alternative allele has this `fraction`."""
    reads = reference + alternative
    if reads > 1000:
        reads, alternative = 1000, (alternative * 1000 + reads // 2) // reads

    def beta_binomial(share):
        share = model.bias * share / (model.bias * share + 1 - share)
        share = model.error + (1 - 2 * model.error) * share
        concentration = 1 / model.overdispersion - 1
        return stats.betabinom.pmf(alternative, reads, concentration * share, concentration * (1 - share))

    genotypes = zip((*model.homozygous, model.heterozygous), (0, 1, fraction), strict=True)
    return 0.999 * sum(prior * beta_binomial(share) for prior, share in genotypes) + 0.001 / (reads + 1)


def log_likelihood(model, sites, fraction):
    """`sites` are (reference reads, alternative reads, phase)."""
    chances = [[site_chance(model, *site[:2], share) for share in (fraction, 1 - fraction)] for site in sites]
    unphased = math.prod(sum(pair) / 2 for pair, site in zip(chances, sites, strict=True) if site[2] < 0)
    phased = [(pair, site[2]) for pair, site in zip(chances, sites, strict=True) if site[2] >= 0]
    total = 0
    for flips in product((0, 1), repeat=len(phased)):
        prior = math.prod(
            0.5 if at == 0 else model.switch if flips[at] != flips[at - 1] else 1 - model.switch
            for at in range(len(flips))
        )
        total += prior * math.prod(
            pair[phase ^ flip] for (pair, phase), flip in zip(phased, flips, strict=True)
        )
    return math.log(unphased * total)
