"""Seeds, from the command line and from files as people save them."""

from mrcrawl.seeds.sources import read_seeds
from mrcrawl.seeds.table import Seed

__all__ = ["Seed", "read_seeds"]
