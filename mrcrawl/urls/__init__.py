"""What a URL is, and whether it belongs in the crawl."""
