"""The bulk kernels, from their definitions."""

import math

LOG_FLOOR = -30.0


def poisson(count, mean):
    return mean**count * math.exp(-mean) / math.factorial(count)


def true_depth_masses(mean, sigma, count):
    """The negative binomial with variance mean + sigma², term by term."""
    if mean == 0 or sigma == 0:
        return [poisson(depth, mean) for depth in range(count)]
    shape, chance = mean**2 / sigma**2, mean / (mean + sigma**2)
    masses = [chance**shape]
    for depth in range(1, count):
        masses.append(masses[-1] * (shape + depth - 1) / depth * (1 - chance))
    return masses


def observed_given_true(observed, true, gamma):
    """A Gaussian over whole depths, scaled so that those from 0 up have a mass of 1."""
    if gamma == 0:
        return float(observed == true)

    def above(offset):
        return math.erfc(offset / gamma / math.sqrt(2)) / 2

    distance = abs(observed - true)
    return (above(distance - 0.5) - above(distance + 0.5)) / above(-0.5 - true)


def log_probability(observed, mean, sigma, gamma):
    masses = true_depth_masses(mean, sigma, 120)
    total = sum(mass * observed_given_true(observed, true, gamma) for true, mass in enumerate(masses))
    return max(math.log(total), LOG_FLOOR) if total else LOG_FLOOR


def scan(scores, prior, length):
    """(start, state) of each segment of the greedy search."""
    length = min(length, len(scores))

    def window(start):
        return [sum(column) for column in zip(*scores[start : start + length], strict=True)]

    path, start = [(0, window(0).index(max(window(0))))], 1
    while start + length <= len(scores):
        sums = window(start)
        if max(sums) > sums[path[-1][1]] - prior:
            path.append((start, sums.index(max(sums))))
            start += length
        else:
            start += 1
    return path


def steps(depth, width, threshold):
    """(position, size) of each large change between the highest depths of cells, if none nearby is larger."""
    tops = [max(depth[start : start + width]) for start in range(0, len(depth) - width + 1, width)]
    ahead = int(width > 1)
    found = []
    for cell in range(3, len(tops) - 3):
        size = tops[cell + ahead] - tops[cell - 1]
        sign, excess = math.copysign(1, size), abs(size) - 1.5
        if excess < 0 or excess**2 < threshold * max(tops[cell + ahead], tops[cell - 1]):
            continue
        rivals = [sign * (tops[other + ahead] - tops[other - 1]) for other in range(cell - 2, cell + 3)]
        if max(rivals[:2]) < abs(size) >= max(rivals[3:]):
            first, last = (cell - 1) * width, (cell + ahead + 1) * width
            rising = depth[first:last][:: int(sign)]
            gains = [rising[at] - max(rising[:at]) for at in range(1, len(rising))]
            at = 1 + gains.index(max(gains))
            found.append((first + at if size > 0 else last - at, size))
    return sorted(found, key=lambda step: step[0])


def partition_score(starts, values, precisions, curves, penalty):
    """The log-likelihood of segments that each have their own mean and their own column, less their cost."""
    score = 0.0
    for first, last in zip(starts, [*starts[1:], len(values)], strict=True):
        own = range(first, last)
        mean = sum(values[at] * precisions[at] for at in own) / sum(precisions[at] for at in own)
        score -= sum(precisions[at] * (values[at] - mean) ** 2 for at in own) / 2 + penalty
        score += max(map(sum, zip(*curves[first:last], strict=True)), default=0)
    return score
