from mrcrawl import Store

store = Store("watch")
rows = store.changes(since="7d", match="核磁").read_all()  # an Arrow table
for page in store.versions("https://example.org/notices/1.html"):  # oldest first
    print(page.fetched_at, page.title, len(store.body(page)))
