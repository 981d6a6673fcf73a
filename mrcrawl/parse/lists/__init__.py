"""What the structure of a web page shows of a list: its entries, its pager, and what is missing."""
