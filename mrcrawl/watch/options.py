"""The settings for revisits."""

from mrcrawl.values import Duration, Section


class RevisitSettings(Section):
    revisit_interval: Duration = 86400.0
    """Time from a page's first visit to its second."""
