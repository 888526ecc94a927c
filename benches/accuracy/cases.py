"""Finds each case's folder. Simulations are kept in benches/data, about 4 GB a seed."""

import importlib
from pathlib import Path

from inputs import DATA

from accuracy import data


def case_folder(case: str, seed: int) -> Path:
    """Return the case's simulation, made on first use, or else its real data."""
    kind, scenario = case.split("/")
    simulator = importlib.import_module(f"accuracy.simulate.{kind}")
    if scenario not in simulator.SCENARIOS:
        return data.folder() / case
    folder = DATA / f"{kind}-{scenario}-{seed}"
    if not folder.exists():
        simulator.simulate(scenario, partial := folder.with_suffix(".partial"), seed)
        partial.rename(folder)
    return folder
