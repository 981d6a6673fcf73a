"""From downloaded bodies to the rows of pages and links."""
