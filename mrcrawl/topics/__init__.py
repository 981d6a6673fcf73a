"""How near a page or link is to a topic."""
