from mrcrawl import Store
from mrcrawl.search.searcher import Searcher

for hit in Searcher(Store("crawl")).search("fern house", limit=10).hits:
    print(hit.url, hit.title.text, hit.snippet.text)
