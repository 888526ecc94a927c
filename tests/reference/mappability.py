"""Which reads map confidently, by scoring each against every other place in the genome."""

import math

import numpy as np

from support.genomes import reverse_complement


def is_confident(genome, start, length):
    """Whether the best other alignment without gaps leaves the read a MAPQ of 30, by bwa mem's formula."""
    read = genome[start : start + length]
    places = np.lib.stride_tricks.sliding_window_view(np.frombuffer(genome.encode(), np.uint8), length)
    forward, reverse = (np.frombuffer(text.encode(), np.uint8) for text in (read, reverse_complement(read)))
    matches = np.vstack([np.delete(places, start, axis=0) == forward, places == reverse])
    # A place that matches under half of the read is far from mattering.
    matches = matches[matches.sum(axis=1) > length // 2]
    running = np.cumsum(np.pad(np.where(matches, 1, -4), ((0, 0), (1, 0))), axis=1)
    rival = (running - np.minimum.accumulate(running, axis=1)).max(initial=0)
    return round(6.02 * (length - rival) * (3 / math.log(length)) ** 2) >= 30
