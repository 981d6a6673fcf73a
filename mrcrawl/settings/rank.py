"""The settings for ranking."""

from pydantic import Field

from mrcrawl.settings.values import Section


class RankSettings(Section):
    menu_link_weight: float = Field(default=1.0, ge=0, le=1)
    """What `rank` counts a link in a menu, sidebar or footer for. 0 leaves such links out."""
    blocks: bool = False
    """Have `rank` weigh a link by the importance of the block of the page that it stands in."""
