"""The one choice between the default model and the published method."""

from depthcall.cells.default import DefaultMethod
from depthcall.cells.published.method import PublishedMethod
from depthcall.cells.settings import Settings

Method = DefaultMethod | PublishedMethod


def method_for(settings: Settings) -> type[Method]:
    """Return the method that the settings ask for. Both have the same steps, which `call_cohort` takes."""
    return PublishedMethod if settings.as_published else DefaultMethod
