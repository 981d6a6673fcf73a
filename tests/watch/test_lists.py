"""Which pages are lists. The cases are model-labelled."""

import pytest
from board import document

from mrcrawl.watch.lists import is_list


def each(template, count=6):
    return "".join(template.replace("#", str(n)) for n in range(1, count + 1))


MENU = each('<a href="/c#/">栏目#</a> ')
FOOT = "<p>主办单位：某市公共资源交易中心</p><p>版权所有 地址：某市某路1号 电话：12345678</p>"
INTRO = f"<p>{'The council buys goods, works and services in open competition. ' * 12}</p>"
NOTICE = "<h1>道路工程招标公告</h1><p>预算金额：100万元</p><p>截止时间：2025年4月1日</p>"
PROSE = f"<p>{'本项目已具备招标条件，现对该项目的施工进行公开招标。' * 12}</p>"
ITEM = '<li><a href="/art/#.html">某市第#中学教学楼改造工程招标公告</a><span>2025-03-0#</span></li>'
LOTS = each('<li><a href="/t/#">Resurfacing of the ring road, lot #</a></li>', 3)

LISTS = {
    "plain": ("/a/b.jsp?c=1", f"<div>{MENU}</div><ul>{each(ITEM)}</ul>{FOOT}"),
    "one entry": (
        "/a/b.jsp?c=1",
        f"<div>{MENU}</div><h2>招标公告</h2><ul>{each(ITEM, 1)}</ul>{FOOT}",
    ),
    "bare links": ("/hub", '<p>Hub</p><a href="/a">/a</a> <a href="/b">/b</a>'),
    "numbers for anchors": ("/hub", each('<a href="/n#">#</a> ', 3)),
    "wide table": (
        "/t.do",
        "<table>"
        + each(
            "<tr><td>#</td><td>ZB-#</td><td>某市第#中学教学楼改造工程</td>"
            '<td>预算：#万元</td><td>截止：4月#日</td><td><a href="/v?id=#">查看</a></td></tr>',
            4,
        )
        + "</table>",
    ),
    "rows with onclick": (
        "/t.do",
        "<table>"
        + each("<tr onclick=\"open('/v?id=#')\"><td>第#中学改造</td><td>2025-04-0#</td></tr>")
        + "</table>",
    ),
    "teasers": (
        "/tenders",
        each(
            f'<h3><a href="/tenders/#">Roads, lot #</a></h3>{INTRO}<p>Deadline: # May 2025</p>',
            3,
        ),
    ),
    "two teasers": (
        "/tenders",
        each(
            '<h3><a href="/tenders/#">Road works, lot #</a></h3>'
            "<p>The council seeks a firm to resurface the roads of the district, with "
            "drains and markings, over two summers and within the rules of the county.</p>"
            "<p>Deadline: # May 2025</p>",
            2,
        ),
    ),
    "read more": ("/news", each(f'<h3>Lot #</h3>{INTRO}<a href="/news/#">Read more</a>', 4)),
    "long introduction": ("/buying/", INTRO + LOTS),
    "long introduction, no folder": ("/Procurement.aspx", INTRO + LOTS),
    "list named like a sidebar": (
        "/zbgg/index.html",
        f'{PROSE}<div class="sidebar">{each(ITEM)}</div>',
    ),
    "files": ("/files.html", each('<li><a href="/f/#.pdf">第#号招标文件.pdf</a></li>')),
    "written by script": (
        "/a.jsp",
        "<script>" + each("document.write('<a href=\"/n/#.html\">公告#</a>');") + "</script>",
    ),
    "frame": ("/a.jsp", '<iframe src="/inner.jsp?c=1"></iframe>'),
    "pictures": ("/a.jsp", each('<a href="/n/#.html"><img src="#.png"></a>')),
    "script pager": ("/a/b.html", f'{PROSE}<script>createPageHTML(3, 0, "b", "html")</script>'),
    "empty": ("/a.jsp?c=1", f"<div>{MENU}</div><p>暂无数据</p>{FOOT}"),
    "empty in English": ("/open", "<h1>Tenders</h1><p>There are no open tenders at present.</p>"),
    "empty index": ("/zbgg/", "<h1>招标公告</h1><ul></ul>"),
    "feed": ("/rss", '<rss version="2.0"><channel><title>News</title></channel></rss>'),
}

ARTICLES = {
    "short": ("/n/1.html", '<h1>Notice 1</h1><p>Roads.</p><a href="/list.html">Back to list</a>'),
    "short, linking home": ("/n/1.html", '<p>Roads.</p><a href="/">/</a>'),
    "no links": ("/n/1.html", "<p>Roads.</p>"),
    "template": ("/n/1.html", f"<div>{MENU}</div>{NOTICE}{PROSE}<ul>{each(ITEM)}</ul>{FOOT}"),
    "attachments": ("/n/1.html", NOTICE + each('<p><a href="/download.jsp?id=#">文件#</a></p>')),
    "one attachment": ("/n/1.html", '<h1>公告</h1><a href="/a.pdf">招标文件</a>'),
    "neighbours": ("/n/1.html", f'{NOTICE}<p>上一篇：<a href="/n/0.html">桥梁工程招标公告</a></p>'),
    "a link to the first notice": ("/n/1.html", f'{NOTICE}<p><a href="/n/0.html">原公告</a></p>'),
    "links in prose": (
        "/guide",
        each(f'<p>{"Some words. " * 9}See <a href="/g/#">part #</a> too.</p>'),
    ),
    "in a folder of its own": ("/tenders/12/", f'{NOTICE}<a href="/tenders/">All tenders</a>'),
    "text": ("/a.txt", "Nothing but words."),
}


@pytest.mark.parametrize("name", [*LISTS, *ARTICLES])
def test_is_list(name):
    path, body = (LISTS | ARTICLES)[name]
    url, is_html = f"http://a.test{path}", name not in ("feed", "text")
    read = document(body, url, "text/html; charset=utf-8" if is_html else None)
    assert is_list(url, read) == (name in LISTS)
