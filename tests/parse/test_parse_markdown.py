import pytest

from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.formats import parse


def test_plain_text_becomes_escaped_paragraphs_only_when_asked():
    body = Body("http://a.test/a.txt", b"# 2*3 <b>\n    1. lot_a [x](y)\n", "text/plain")
    assert parse(body, ParseOptions()).markdown is None
    assert parse(body, ParseOptions(markdown=True)).markdown == (
        "\\# 2\\*3 \\<b>\n\n1\\. lot_a \\[x\\](y)"
    )


PROSE = "The council invites offers to resurface the towpath between the mill and the ferry."


def markdown(markup):
    html = (
        '<title>Towpath</title><nav><a href="/">Home</a> <a href="/news">News</a></nav>'
        f"<main><h1>Towpath</h1><p>{PROSE}</p>{markup}<p>{PROSE}!</p></main><footer>© 2026</footer>"
    )
    body = Body("http://a.test/d/1.html", html.encode(), "text/html; charset=utf-8")
    whole = parse(body, ParseOptions(markdown=True)).markdown
    head, foot = f"# Towpath\n\n{PROSE}\n\n", f"\n\n{PROSE}!"
    assert whole.startswith(head) and whole.endswith(foot), whole
    return whole[len(head) : -len(foot)]


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        (
            "<h2>Scope of <i>work</i></h2>Edging<br>and drains",
            "## Scope of work\n\nEdging\n\nand drains",
        ),
        (
            "<ol start=9><li>Dig<ul><li>deep<li>wide</ul><li><p>Fill<p>Roll</ol>",
            "9. Dig\n   - deep\n   - wide\n10. Fill\n\n    Roll",
        ),
        ("<blockquote><p>It floods.<p>Often.</blockquote>", "> It floods.\n>\n> Often."),
        (
            "<table><tr><th>Item<th>Count<th>Price<tr><td><a href=b>Bench</a><td rowspan=2>4|5<td>9"
            "<tr><td>Bin<td><p>1<p>2</table>",
            "| Item | Count | Price |\n| --- | --- | --- |\n"
            "| [Bench](http://a.test/d/b) | 4\\|5 | 9 |\n| Bin | 4\\|5 | 1 2 |",
        ),
        (
            "<table><tr><td><p>A table of one cell is a frame.</table>",
            "A table of one cell is a frame.",
        ),
        (
            "<pre><code class=language-py>if a:\n    <b>go</b>('```')</code></pre>",
            "````py\nif a:\n    go('```')\n````",
        ),
        (
            "<p>Run <code>a *b*</code> as <a href='../x (1).html#top'>the <b>guide</b></a> says.",
            "Run `a *b*` as [the guide](http://a.test/x%20%281%29.html#top) says.",
        ),
        (
            "<p>See <a href='javascript:go()'>this</a>, <a href=#n>that</a> and!<a href=/p>it</a>.",
            "See this, that and\\![it](http://a.test/p).",
        ),
        (
            "<p># 10<sup>3</sup> &lt;script&gt; [a](b) for <del>120</del>90 pounds.",
            "\\# 10^3 \\<script> \\[a\\](b) for 90 pounds.",
        ),
    ],
)
def test_a_web_page_gives_its_main_text_with_its_structure(markup, wanted):
    assert markdown(markup) == wanted
