"""The layered network as its literal graph, and as a search over every path.

`prior(position, left, entered)` is the log-prior of a jump whose new segment starts at `position`.
"""

import math
from itertools import groupby, product


def graph_edges(scores, prior, min_length):
    """Every edge between nodes (position, state), in order of the position it leaves."""
    states = range(len(scores[0]))
    for position, state in product(range(len(scores) - 1), states):
        yield (position, state), (position + 1, state), scores[position + 1][state]
        landing = position + min_length
        for entered in states:
            if entered != state and landing < len(scores):
                spanned = sum(scores[at][entered] for at in range(position + 1, landing + 1))
                yield (position, state), (landing, entered), spanned + prior(position + 1, state, entered)


def best_score_in_graph(scores, prior, min_length):
    best = {(0, state): score for state, score in enumerate(scores[0])}
    for source, target, weight in graph_edges(scores, prior, min_length):
        best[target] = max(best.get(target, -math.inf), best[source] + weight)
    return max(best[len(scores) - 1, state] for state in range(len(scores[0])))


def path_score(path, scores, prior, min_length):
    """The score of one state for each position; -inf if a segment after the first is too short."""
    if any(len(list(run)) < min_length for _, run in groupby(path[_first_jump(path) :])):
        return -math.inf
    jumps = sum(prior(at, path[at - 1], path[at]) for at in range(1, len(path)) if path[at] != path[at - 1])
    return jumps + sum(row[state] for row, state in zip(scores, path, strict=True))


def best_score_of_all_paths(scores, prior, min_length):
    paths = product(range(len(scores[0])), repeat=len(scores))
    return max(path_score(path, scores, prior, min_length) for path in paths)


def _first_jump(path):
    return next((at for at, state in enumerate(path) if state != path[0]), len(path))
