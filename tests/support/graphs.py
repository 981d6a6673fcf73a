"""Random webs, and the depths that a plain breadth-first search gives them."""

from collections import deque

from sites import page, redirect


def random_web(chance, sites, size):
    """Map each URL to its links, or to the one URL that it redirects to."""
    homes = [chance.choice(sites) for _ in range(size)]
    urls = [site.url(f"/{number}") for number, site in enumerate(homes)]
    web = {}
    for number, (site, url) in enumerate(zip(homes, urls, strict=True)):
        if number < size - 1 and chance.random() < 0.15:
            web[url] = chance.choice(urls[number + 1 :])
            site.serve(f"/{number}", redirect(web[url]))
        else:
            web[url] = chance.sample(urls, chance.randint(1, 3))
            site.serve(f"/{number}", page(f"Page {number}", *web[url]))
    return web


def search(web, seeds, limit):
    """The depth of each URL, with redirects at no cost."""
    depths, waiting = {}, deque((seed, 0) for seed in seeds)
    while waiting:
        url, depth = waiting.popleft()
        if url in depths:
            continue
        depths[url] = depth
        if depth > limit:
            continue
        if isinstance(web[url], str):
            waiting.appendleft((web[url], depth))
        else:
            waiting.extend((link, depth + 1) for link in web[url])
    return depths
