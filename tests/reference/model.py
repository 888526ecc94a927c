"""The shared core, from its definitions: a hidden Markov model in logarithms, with nothing pruned."""

import math
from itertools import pairwise

import numpy as np

CLONAL, SUBCLONAL, AMPLIFIED, INHERITED, ARTEFACT = range(5)


def variance(piece, level):
    return piece["sampling"] * (level + piece["stray"]) + piece["wave"] * level**2


def log_likelihood(before, piece, left, state, scale):
    """Of the piece's mean in `state`, after the piece `before` in the state `left`. Both may be None."""
    rarity = -piece["length"] / 1e6
    if state["kind"] == ARTEFACT:
        mean = 3 * (scale.offset + scale.spacing * max(piece["usual"], 1))
        width = math.sqrt(2 * math.pi * variance(piece, piece["mean"]))
        return math.log(min(width / mean, 1)) - piece["mean"] / mean + piece["artefact"] + rarity

    def standardised(piece, state):
        total = variance(piece, (piece["mean"] + state["level"]) / 2) + state["spread"]
        return (piece["mean"] - state["level"]) / math.sqrt(total), state["spread"] / total

    residual, share = standardised(piece, state)
    correlation = 0
    if left is not None and left["kind"] != ARTEFACT:
        earlier, earlier_share = standardised(before, left)
        spreads = math.sqrt(variance(before, before["mean"]) * variance(piece, piece["mean"]))
        correlation = min(piece["covariance"] * before["mean"] * piece["mean"] / spreads, 0.8)
        if left is state and state["kind"] in (SUBCLONAL, AMPLIFIED):
            waves = correlation * math.sqrt((1 - share) * (1 - earlier_share))
            correlation = min(waves + math.sqrt(share * earlier_share), 0.95)
        residual -= correlation * min(max(earlier, -3), 3)
    freedom, unexplained = piece["tail"], 1 - correlation**2
    density = -(freedom + 1) / 2 * math.log1p(residual**2 / unexplained / freedom)
    return density + math.log((1 - share) / unexplained) / 2 + rarity * (state["kind"] == INHERITED)


def log_prior(piece, left, state, way):
    """Of `state` after `left`, which was entered by a rise (`way` 1), by a fall (-1) or by neither."""
    afresh = state["odds"] / np.fmax(abs(state["copies"] - piece["usual"]), 1) ** 2
    if left is None:
        is_usual = state["kind"] == CLONAL and state["copies"] == piece["usual"]
        return 0 if is_usual else piece["jump"] + math.log(afresh)
    if left["kind"] == ARTEFACT:
        return piece["jump"] + piece["reversal"] + math.log(1 / 0.3 if left is state else afresh)
    if left is state:
        return 0
    total, minor = state["copies"] - left["copies"], state["minor"] - left["minor"]
    change = abs(total) if math.isnan(minor) else abs(minor) + abs(total - minor)
    is_reversal = way * way_into(left, state) < 0
    return (
        piece["jump"]
        + math.log(max(state["odds"] / np.fmax(change, 1) ** 2, afresh))
        + piece["reversal"] * is_reversal
    )


def way_into(left, state):
    return 0 if left is None else (state["level"] > left["level"]) - (state["level"] < left["level"])


def graph(pieces, states, scale, evidence):
    """For each piece, the score from each node before to each of its own. A node is a state and a way in."""
    nodes = 3 * len(states)
    for before, piece, own in zip([None, *pieces], pieces, evidence, strict=False):
        scores = np.full((nodes, nodes), -np.inf)
        for origin, left in enumerate(states):
            left = None if piece["is_first"] else left
            for target, state in enumerate(states):
                fit = log_likelihood(before, piece, left, state, scale) + own[target]
                for way in (-1, 0, 1):
                    score = fit + log_prior(piece, left, state, way)
                    scores[3 * origin + 1 + way, 3 * target + 1 + way_into(left, state)] = score
        yield scores


def posterior(layers):
    """Return the probability of each state at each piece, and the log of the sum over all paths."""
    forward = [layers[0][1]]
    backward = [np.zeros(len(layers[0]))]
    for layer in layers[1:]:
        forward.append(np.logaddexp.reduce(forward[-1][:, None] + layer, axis=0))
    for layer in layers[:0:-1]:
        backward.append(np.logaddexp.reduce(layer + backward[-1], axis=1))
    total = np.logaddexp.reduce(forward[-1])
    return np.exp(np.add(forward, backward[::-1]) - total).reshape(len(layers), -1, 3).sum(axis=2), total


def best_score(layers, path=None):
    """Return the score of the best path, or of the one through the states `path`."""
    best = np.where(np.arange(len(layers[0])) == 1, 0, -np.inf)
    for index, layer in enumerate(layers):
        best = (best[:, None] + layer).max(axis=0)
        if path is not None:
            best[np.arange(len(best)) // 3 != path[index]] = -np.inf
    return best.max()


def window_variance(values, runs, count):
    """The variance of the mean of `count` values, within runs, about the mean of all."""
    runs = [values[first : last - (last - first) % count] for first, last in pairwise(runs)]
    return np.concatenate(runs).reshape(-1, count).mean(axis=1).var()


def window_value(term, shares, size, window):
    """A term's value in a window of 2**size bins. `shares` has each window's left half's, for each size."""
    if size == 0:
        return term[window]
    left, right = (window_value(term, shares, size - 1, 2 * window + half) for half in (0, 1))
    return shares[size - 1][window] * left + (1 - shares[size - 1][window]) * right
