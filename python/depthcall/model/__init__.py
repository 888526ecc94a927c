"""The statistics that both callers share."""
