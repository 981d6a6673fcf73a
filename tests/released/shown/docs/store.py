from mrcrawl import Crawler, Settings, Store

Crawler("crawl", Settings(depth=2)).run(["https://example.org/", "seeds.xlsx"])

store = Store("crawl")  # keeps showing one round, even while a crawl goes on
table = store.table("pages")  # a pyarrow.Table; store.batches("pages") streams
for page in store.pages():  # HTMLPage records
    print(page.url, page.title, len(store.body(page)))
info = store.info("https://example.org/")  # a URLInfo, or None
