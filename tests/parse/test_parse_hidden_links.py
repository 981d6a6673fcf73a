"""Links that are in no anchor's href."""

import json

import pytest
from documents import read, targets

from mrcrawl.parse.html.menus import MAX_CHOICES

ARTICLE = "<p>" + "The quay reopens in spring. " * 20


def page(markup):
    return read(f"<html>{markup}", "text/html; charset=utf-8")


def kinds(document):
    return dict(zip(targets(document), (link.kind for link in document.links), strict=True))


@pytest.mark.parametrize(
    ("handler", "script", "expected"),
    [
        ("show('12')", "function show(id){window.open('/t'+id+'.html')}", "/t12.html"),
        (
            "return go(12, 'a')",
            'function go(i, k) {\n var u = "/" + k;\n u += "?id=" + i\n location.href = u }',
            "/a?id=12",
        ),
        ("go(12)", "const go = id => location.assign(`/n/${id}`)", "/n/12"),
        (
            "go(12)",
            "var go = function (id) { top.location = base + '/n/' + id; }; var base = '/app';",
            "/app/n/12",
        ),
        (
            "app.go('a b')",
            "app = {go: function(q){ open('/s?q='+encodeURIComponent(q), '_blank') }}",
            "/s?q=a%20b",
        ),
        (
            "go(12)",
            "function go(id){ pop('/n/'+id) } function pop(url){ window.open(url) }",
            "/n/12",
        ),
        ("go(this)", "function go(row){ location='/n/'+row.getAttribute('data-row-id') }", "/n/7"),
        ("go(this)", "function go(row){ location='/n/'+$(row).data('rowId') }", "/n/7"),
        ("location='/n/'+this.dataset.rowId", "", "/n/7"),
        ("go(12)", "function go(id){\n// open('/old/'+id)\nopen('/n/'+id) }", "/n/12"),
        ("go(12)", "function go(id){ open('/n/'+id+'?t='+Date.now()) }", None),
        ("go(12)", "function go(id){ open('/n/'+(id+1)) }", None),
        ("go(12)", "function go(id){ open(id+1+'.html') }", None),
        ("go(12)", "function go(id){ id = id * 2; open('/n/'+id) }", None),
        ("go(12)", "function go(id){ open('/n/'+id.trim()) }", None),
        ("go(n)", "var n = 1; n++; function go(id){ open('/n/'+id) }", None),
        ("go(12)", "function go(id){ $.post('/n/'+id); xhr.open('GET', '/n/'+id) }", None),
        ("go(12)", "function go(id){ go(id); go(id) }", None),
        ("go('n')", "function go(u){" + "u += u;" * 60 + "open(u) }", None),
    ],
)
@pytest.mark.parametrize(
    "form", ['<a href="#" onclick="{}"', '<a href="javascript:{}"', '<li onclick="{}"']
)
def test_a_handler_is_followed_through_the_pages_functions(form, handler, script, expected):
    document = page(f'<script>{script}</script>{form.format(handler)} data-row-id="7">Road works')
    assert targets(document) == ([expected] if expected else [])
    assert all((link.anchor, link.kind) == ("Road works", "link") for link in document.links)


@pytest.mark.parametrize("tag", ["a", "button"])
@pytest.mark.parametrize(
    "markup",
    [
        """onclick="delRow(5)">x<script>function delRow(id){location='/r?id='+id}</script>""",
        """onclick="f(5)">x<script>function f(i){if(confirm('?'))open('/r?id='+i)}</script>""",
        """onclick="f(5)">Delete</button></a><script>function f(i){open('/r?id='+i)}</script>""",
        'data-href="/r?id=5">Delete',
    ],
)
def test_what_acts_is_no_ordinary_link(tag, markup):
    assert kinds(page(f"<{tag} {markup}"))["/r?id=5"] in ("action", "scripted")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<table><tr data-href="/n/41.html"><td>Towpath', ["/n/41.html"]),
        ('<div data-detail-url="view?id=3">Towpath</div>', ["/news/view?id=3"]),
        (
            '<a href="javascript:;" data-url="/n/41">Towpath</a><li url="/n/42">Quay',
            ["/n/41", "/n/42"],
        ),
        ('<li data-x="/n/41">Towpath<li data-x="/n/42">Quay', ["/n/41", "/n/42"]),
        ('<div data-body="/files/terms.pdf"></div>', ["/files/terms.pdf"]),
        ("""<p ondblclick="go('/n/41.html')">Towpath""", ["/n/41.html"]),
        ('<script>showPdf("/a/b.pdf","100%")</script>', ["/a/b.pdf"]),
        (
            '<script>var o = {"file": "\\/a\\/b.docx?v=1"}, pdfUrl = "c.pdf"</script>',
            ["/a/b.docx?v=1", "/news/c.pdf"],
        ),
        ("<script>goTo('/next.html')</script>", ["/next.html"]),
        ('<a href="/pdfjs/web/viewer.html?file=%2Fget%3Fid%3D3">Terms</a>', ["/get?id=3"]),
        ('<iframe src="//o.test/op/view.aspx?src=http://site.test/a.docx">', ["/a.docx"]),
        ('<a href="/view.jsp?file=a.pdf">Terms</a>', ["/view.jsp?file=a.pdf"]),
        ('<div data-api-url="/n/1" data-ad-unit="/12/top" data-tooltip-href="/n/2">x</div>', []),
        ('<div data-url="/wp-json/posts">x</div><div data-url="/more"></div>', []),
        ('<button data-url="/n/5" data-method="post">Approve</button>', []),
        ('<div class="share" data-url="/n/5">Mail</div><img data-src="/thumb/5">', []),
        ("<script>$.get('/a.php'); $('p').load('/top.html'); doc.save('report.pdf')</script>", []),
        (
            "<script>show(root + '/a.pdf'); if (u == '/b.pdf' || u.endsWith('.pdf')) f()</script>",
            [],
        ),
        ("""<img onload="report('/pixel.php?id=1')">""", []),
    ],
)
def test_whole_addresses_in_attributes_and_calls(markup, expected):
    assert targets(page(markup + ARTICLE)) == expected


@pytest.mark.parametrize(
    ("markup", "kind"),
    [
        ('<script>window.location.href = "/new";</script>', "redirect"),
        ("<body onload=\"window.location='/new'\">", "redirect"),
        (
            '<body onload="go()"><script>function go(){location.replace("/new")}</script>',
            "redirect",
        ),
        (
            "<script>var to = '/new'; setTimeout(function(){ location = to }, 3000)</script>",
            "redirect",
        ),
        (
            """<script>setTimeout("location.href='/new'", 900)</script><a href="/new">Moved</a>""",
            "redirect",
        ),
        ("<script src=/count.js></script><script>self.location='/new'</script>", "redirect"),
        ("<script>if (/Mobi/.test(navigator.userAgent)) location='/new'</script>", "redirect"),
        (
            f"<script>if (/Mobi/.test(navigator.userAgent)) location='/new'</script>{ARTICLE}",
            "link",
        ),
        ("<script src=/app.js></script><script>if (!user) location='/new'</script>", "link"),
        ("<script>document.cookie = 'pass=1'; location.href = '/new'</script>", "link"),
        ("<script>window.open('/new')</script>", "link"),
        ("<input><script>function done(){ location = '/new' }</script>", "link"),
    ],
)
def test_a_script_that_only_redirects_is_a_redirect(markup, kind):
    assert kinds(page(markup)) == {"/new": kind}


ENTRY = '<li><a class="t" href="/n?id=1&amp;copy=2" title="道路养护公告"><b>道路</b>...</a></li>'
ESCAPED = ENTRY.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@pytest.mark.parametrize(
    ("body", "label"),
    [
        (f"<list><row><![CDATA[{ENTRY}]]></row></list>", "text/xml"),
        (f"<list><row>{ESCAPED}</row></list>", "text/xml"),
        (json.dumps({"html": ENTRY}), "application/json"),
        (
            json.dumps([ENTRY]).replace("<", "\\u003c").replace(">", "\\u003E").replace("/", "\\/"),
            "application/json",
        ),
        (f'<html><script type="application/json">{json.dumps([ENTRY])}</script>', "text/html"),
        (f'<html><script type="text/xml"><r><![CDATA[{ENTRY}]]></r></script>', "text/html"),
    ],
)
def test_anchors_inside_xml_and_json(body, label):
    document = read(body, f"{label}; charset=utf-8")
    assert targets(document) == ["/n?id=1&copy=2"]
    assert document.links[0].anchor == "道路养护公告"


def test_a_feeds_entry_gives_the_documents_of_its_summary():
    summary = '<a href="/terms.pdf">Terms</a> <a href="/tag/roads">Roads</a>'
    item = f"<item><link>/n/1</link><description><![CDATA[{summary}]]></description></item>"
    assert targets(read(f"<rss><channel>{item}</channel></rss>", "text/xml")) == [
        "/n/1",
        "/terms.pdf",
    ]


def test_the_anchor_in_a_field_named_next_is_a_pager():
    body = '<d><nextgroup><![CDATA[<a href="/p?page=2"></a>]]></nextgroup></d>'
    assert kinds(read(body, "text/xml")) == {"/p?page=2": "pager"}


def menu(name, count, selected=None):
    options = (f"<option{' selected' * (n == selected)}>{n}" for n in range(count))
    return f"<select name={name}>{''.join(options)}</select>"


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        (
            f"action='/a?old=1'>{menu('y', 2)}<input type=hidden name=c value=茶><button>Go",
            ["/a?y=0&c=%E8%8C%B6", "/a?y=1&c=%E8%8C%B6"],
        ),
        (
            "><select name=y onchange='this.form.submit()'><option>1<option>2</select>",
            ["/news/list.html?y=1", "/news/list.html?y=2"],
        ),
        (
            f"action=/a>{menu('y', 2)}{menu('m', 2)}<input type=submit>",
            ["/a?y=0&m=0", "/a?y=0&m=1", "/a?y=1&m=0", "/a?y=1&m=1"],
        ),
        (f"method=post>{menu('y', 2)}<input type=submit>", []),
        (f">{menu('y', 2)}<input name=q><input type=submit>", []),
        (f">{menu('y', 2)}", []),
        (f">{menu('orderby', 2)}<input type=submit>", []),
        (f">{menu('id', 2)}<input type=submit value=Delete>", []),
        (f"action=/cart/add>{menu('id', 2)}<input type=submit>", []),
        (f">{menu('id', 2)}<input type=hidden name=_wpnonce value=1><input type=submit>", []),
        ("><select name=bulk><option>edit<option>delete</select><input type=submit>", []),
    ],
)
def test_get_forms_of_menus(form, expected):
    assert targets(page(f"<form {form}")) == expected


def test_menus_that_a_handler_sends_and_forms_between_a_tables_rows():
    handler = "location='/a?y='+this.options[this.selectedIndex].value"
    jump = f'<select onchange="{handler}"><option value="">Year<option value=25>2025</select>'
    assert targets(page(jump)) == ["/a?y=25"]
    table = f"<table><form action=/a><tr><td>{menu('y', 2)}<input type=submit></form></table>"
    assert targets(page(table)) == ["/a?y=0", "/a?y=1"]


def test_a_script_redirect_may_keep_the_pages_path():
    document = page('<script>location = "/v2" + location.pathname + location.search</script>')
    assert kinds(document) == {"/v2/news/list.html": "redirect"}


def test_large_menus_change_one_at_a_time_whatever_is_selected_and_a_cut_is_named():
    first, later = (page(f"<form>{menu('y', 30, n)}{menu('m', 12, n)}<button>") for n in (0, 5))
    assert (len(first.links), first.links) == (41, later.links)
    huge = page(f"<form>{menu('y', 900)}<button>")
    assert (len(huge.links), huge.parse_error) == (MAX_CHOICES, "900 choices of menus cut at 200")
