"""Makes each kind of case. Each module has `SCENARIOS`, and `simulate(scenario, out, seed)`."""
