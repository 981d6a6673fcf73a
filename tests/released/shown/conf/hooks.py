"""Example hooks. docs/site-rules.md says what each is given."""


def accept_link(link):
    return "打印" not in link.anchor


def after_response(response):
    # This site says "too many requests" with status 200. Have it retried, more slowly.
    if "访问过于频繁".encode() in response.body:
        response.status = 429


def after_parse(page):
    page.fields["kind"] = "correction" if "更正" in page.title else "notice"
