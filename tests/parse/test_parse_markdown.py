from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse


def test_plain_text_becomes_escaped_paragraphs_only_when_asked():
    body = Body("http://a.test/a.txt", b"# 2*3 <b>\n    1. lot_a [x](y)\n", "text/plain")
    assert parse(body, ParseOptions()).markdown is None
    assert parse(body, ParseOptions(markdown=True)).markdown == (
        "\\# 2\\*3 \\<b>\n\n1\\. lot_a \\[x\\](y)"
    )
