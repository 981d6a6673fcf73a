"""Made-up pages of the kinds that the public benchmarks lack.

They are notices of a few lines, lists of links and bare little pages, in plain and untidy
templates: tables, unnamed boxes, names in pinyin, boxes that are never closed.
"""

import random
import tomllib
from html import escape
from pathlib import Path

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text())
NAMES = WORDS["names"]
TAGS = {"top": "header", "menu": "nav", "side": "aside", "foot": "footer", "own": "main"}


class Maker:
    """Makes one page. `paragraphs` are a real page's, which lend it words that it does not have."""

    def __init__(self, chance: random.Random, paragraphs: list[str]) -> None:
        self.chance = chance
        self.language = chance.choice(["zh", "en"])
        is_chinese = any("\u4e00" <= sign <= "\u9fff" for sign in "".join(paragraphs)[:200])
        self.borrowed = paragraphs if is_chinese == (self.language == "zh") else []
        self.naming = chance.choice(["tags", "names", "names", "none", "tables"])
        self.title = self.headline()

    def maybe(self, share: float, markup: str) -> str:
        return markup if self.chance.random() < share else ""

    def word(self, kind: str) -> str:
        return self.chance.choice(WORDS[self.language][kind])

    def words(self, kind: str, least: int, most: int) -> list[str]:
        words = WORDS[self.language][kind]
        count = min(self.chance.randint(least, most), len(words))
        return self.chance.sample(words, count)

    def some(self, make, counts) -> str:
        return "".join(make() for _ in range(self.chance.choice(counts)))

    def day(self) -> str:
        form = self.chance.choice(
            ["{}-{:02}-{:02}", "{}/{}/{}", "{2}.{1}.{0}", "{}年{}月{}日"][
                : 3 + (self.language == "zh")
            ]
        )
        return form.format(
            *(self.chance.randint(*span) for span in [(2005, 2030), (1, 12), (1, 28)])
        )

    def headline(self) -> str:
        if self.borrowed and self.chance.random() < 0.5:
            return escape(
                self.chance.choice(self.borrowed)[: self.chance.randint(15, 70)].strip(" .")
            )
        parts = (
            self.word("who"),
            self.word("what"),
            self.word("kind"),
            str(self.chance.randint(1, 999)),
        )
        chosen = self.chance.choice([parts[:3], parts[:3], parts[1:], parts[1:3], parts[2:], parts])
        return ("" if self.language == "zh" else " ").join(chosen)

    def sentence(self) -> str:
        if self.borrowed and self.chance.random() < 0.5:
            return escape(
                self.chance.choice(self.borrowed)[: self.chance.choice([12, 40, 150, 600])]
            )
        return " ".join(self.words("sentence", 1, self.chance.choice([1, 1, 3])))

    def value(self) -> str:
        number = self.chance.randint(1, 99999)
        amount = f"{number}万元" if self.language == "zh" else f"£{number:,}"
        return self.chance.choice(
            [self.day(), amount, f"ZB-{number}", self.word("who"), str(number)]
        )

    def link(self, text: str) -> str:
        return f'<a href="/{self.chance.randint(1, 9999)}.html">{text}</a>'

    def box(self, kind: str, inside: str) -> str:
        if not inside:
            return ""
        if self.naming == "tags" and kind in TAGS and self.chance.random() < 0.85:
            tag = self.chance.choice(["main", "article"]) if kind == "own" else TAGS[kind]
            return f"<{tag}>{inside}</{tag}>"
        if self.naming == "tables" and self.chance.random() < 0.8:
            return f"<table><tr><td>{inside}</td></tr></table>"
        if self.naming == "none" and kind not in ("box", "comments"):
            return (
                f"<div{self.maybe(0.4, ' class=c' + str(self.chance.randint(1, 9)))}>{inside}</div>"
            )
        name = self.chance.choice(NAMES[kind])
        return f'<div {self.chance.choice(["class", "id"])}="{name}">{inside}</div>'

    def lines(self, lines: list[str]) -> str:
        form = self.chance.choice(
            ["<p>{}</p>"] * 3 + ["{}<br>", "<div>{}</div>", "<p><span>{}</span></p>"]
        )
        return "".join(map(form.format, lines))

    def table(self, rows: list[list[str]]) -> str:
        cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
        names = self.chance.choice([[""], [""], ["header", "odd", "even", "footer", ""]])
        rows = [f'<tr class="{self.chance.choice(names)}">{row}</tr>' for row in cells]
        return f"<table>{''.join(rows)}</table>"

    def items(self, items: list[str]) -> str:
        if self.chance.random() < 0.3:
            return self.lines(items)
        name = self.maybe(0.5, f' class="{self.chance.choice(NAMES["list"])}"')
        return f"<ul{name}>{''.join(f'<li>{item}</li>' for item in items)}</ul>"

    def bar(self, texts: list[str]) -> str:
        links = [*map(self.link, texts)]
        return self.chance.choice(
            [" | ".join(links), " ".join(links), self.items(links), self.table([links])]
        )

    def entries(self, count: int, plain: bool = False) -> str:
        form = self.chance.choice(
            ["{0}", "{0} <span>{1}</span>", "{0} [{1}]", "{1} {0}", "table", "teaser", "card"][
                : 4 if plain else 7
            ]
        )
        link = self.chance.choice([self.link] * 12 + ["<span>{}</span>".format])
        rows = [[link(self.headline()), self.day(), self.value()] for _ in range(count)]
        if form == "table":
            width = self.chance.randint(2, 3)
            return self.table(
                [self.words("columns", width, width)] * self.chance.randint(0, 1)
                + [row[:width] for row in rows]
            )
        if form == "teaser":
            return "".join(
                f"<div class=item><h3>{a}</h3><p>{self.sentence()}</p><p>{day}</p></div>"
                for a, day, _ in rows
            )
        if form == "card":
            head = self.chance.choice(["h2", "h3", "h4", "div"])
            tag = self.chance.choice(["time", "span", "div"])
            name = self.maybe(0.6, " class=item")
            cards = (
                f"<div{name}><{head}>{a}</{head}><{tag}>{day}</{tag}></div>" for a, day, _ in rows
            )
            return self.chance.choice(["{}", "<div>{}</div>"]).format("".join(cards))
        items = self.items([form.format(*row) for row in rows])
        return self.chance.choice([items, items, f"<div>{items}</div>"])

    def heading(self, text: str) -> str:
        tag = self.chance.choice(["h1", "h1", "h1", "h2", "h3", "div", "p", "center"])
        return f"<{tag}{self.maybe(0.3, ' class=title')}>{text}</{tag}>"

    def subheading(self, text: str) -> str:
        return "<{0}>{1}</{0}>".format(self.chance.choice(["h2", "h3", "p", "div"]), text)

    def remark(self) -> str:
        """A loose line or two of the page's own."""
        line = self.chance.choice([self.value(), self.sentence(), self.word("heading")])
        return f"<div>{self.chance.choice([line, line, self.section()])}</div>"

    def thread(self) -> str:
        names = [self.chance.choice(NAMES[kind]) for kind in ("post", "poster", "posted")]
        names[0] = self.chance.choice([names[0]] * 3 + [f'"{names[0]} comment"'])
        return self.heading(self.title) + self.some(lambda: self.post(*names), [2, 3, 5, 10])

    def post(self, post: str, by: str, says: str) -> str:
        author = self.link(self.word("who")) + self.maybe(0.5, " " + self.day())
        text = self.lines([self.sentence() for _ in range(self.chance.randint(1, 2))])
        inside = f"<div class={by}>{author}</div><div class={says}>{text}</div>"
        return f"<div class={post}>{inside}</div>"

    def facts(self) -> str:
        pairs = [
            [label, self.value()] for label in self.words("label", 1, self.chance.choice([2, 8]))
        ]
        if self.chance.random() < 0.15:
            pairs[-1][1] = self.link(self.word("who"))
        colon = "：" if self.language == "zh" else ": "
        plain = [colon.join(pair) for pair in pairs]
        terms = "".join(f"<dt>{label}</dt><dd>{value}</dd>" for label, value in pairs)
        return self.chance.choice(
            [
                self.table(pairs),
                self.lines(plain),
                self.lines(plain),
                self.items(plain),
                f"<dl>{terms}</dl>",
            ]
        )

    def section(self) -> str:
        prose = self.lines([self.sentence() for _ in range(self.chance.randint(1, 4))])
        width = self.chance.randint(2, 5)
        goods = [[self.value() for _ in range(width)] for _ in range(self.chance.randint(1, 6))]
        parts = (
            [prose] * 3
            + [self.facts()] * 3
            + [self.table([self.words("columns", width, width), *goods])]
        )
        code = "".join(self.words("label", 1, 4)) + " = f(1, 2)\n" + "  x += [3]\n" * width
        own = self.chance.choice(parts) + self.maybe(0.04, f"<pre><code>{code}</code></pre>")
        return self.maybe(0.3, self.subheading(self.word("heading"))) + own

    def notice(self) -> str:
        dated = self.word("dated") + self.day() + self.maybe(0.5, " " + self.word("source"))
        end = self.chance.choice([".pdf", ".docx", ".zip", ""])
        address = self.chance.choice([f"/f/1{end or '.xls'}"] * 2 + ["/f/1"])
        files = [f'<a href="{address}">{name}{end}</a>' for name in self.words("file", 1, 4)]
        body = self.some(self.section, [1, 1, 1, 2, 2, 3, 5, 9])
        body += self.maybe(0.15, self.lines([self.word("who"), self.day()]))
        return (
            self.maybe(0.85, self.heading(self.title))
            + self.maybe(0.5, f"<div{self.maybe(0.5, ' class=info')}>{dated}</div>")
            + self.chance.choice([body, f"<div>{body}</div>", f"<div class=content>{body}</div>"])
            + self.maybe(
                0.3,
                self.maybe(0.6 if "." in address else 1, self.subheading(self.word("files")))
                + self.items(files),
            )
            + self.maybe(0.06, f"<footer><h2>{self.word('heading')}</h2>{self.facts()}</footer>")
        )

    def content(self) -> tuple[str, str, bool]:
        """The page's own markup, the furniture close after it, and whether it is a list."""
        if self.chance.random() < 0.06:
            return self.thread(), "", True
        if self.chance.random() < 0.52:
            neighbours = [self.word("neighbour") + self.link(self.headline()) for _ in range(2)]
            neighbours = self.chance.choice([neighbours, neighbours[:1], [" ".join(neighbours)]])
            after = self.maybe(0.25, f"<div>{self.bar(self.words('tools', 1, 3))}</div>")
            return (
                self.notice(),
                after + self.maybe(0.25, f"<div>{self.lines(neighbours)}</div>"),
                False,
            )
        self.title = self.word(self.chance.choice(["menu", "kind"] * 5 + ["side"]))
        own = self.maybe(0.5, self.heading(self.title)) + self.maybe(
            0.15, f"<p>{self.sentence()}</p>"
        )
        own += self.entries(self.chance.choice([1, 2, 3, 3, 5, 8, 10, 15, 20, 30]))
        note = self.chance.choice([self.sentence(), self.word("heading"), self.word("pager")])
        own += self.maybe(0.2, self.maybe(0.2, self.heading(self.title)) + f"<p>{note}</p>")
        for _ in range(self.chance.choice([0] * 6 + [1, 3])):
            own += f"<h2>{self.word('kind')}</h2>{self.entries(self.chance.randint(3, 8))}"
        pager = [*map(str, range(1, self.chance.randint(1, 6))), *self.words("pager", 1, 4)]
        return (
            own,
            self.maybe(
                0.6,
                f"<div{self.maybe(0.5, ' class=pager')}>{' '.join(map(self.link, pager))}</div>",
            ),
            True,
        )

    def side(self, is_list: bool) -> str:
        if self.chance.random() < (0.55 if is_list and self.naming in ("none", "tables") else 0.25):
            inside = self.items([*map(self.link, self.words("menu", 3, 8))])
        else:
            inside = self.entries(self.chance.randint(2, 10), plain=True)
        tag = self.chance.choice(["h2", "h3", "h4", "div", "b"])
        share = 1 if self.naming in ("none", "tables") else 0.6
        return self.maybe(share, f"<{tag}>{self.word('side')}</{tag}>") + inside

    def page(self) -> tuple[str, str]:
        """The page, and the markup of its main text alone."""
        own, after, is_list = self.content()
        site = self.word("who")
        title = self.chance.choice([self.title, self.title, f"{self.title} - {site}", site, ""])
        if self.chance.random() < 0.25:
            if self.chance.random() < 0.35:
                links = [
                    self.link(self.chance.choice([self.headline(), f"/p/{n}", f"page {n}"]))
                    for n in range(self.chance.choice([0, 1, 2, 3, 6, 20]))
                ]
                own, after = (
                    f"<p>{self.sentence()}</p>"
                    + self.chance.choice([" ".join(links), self.items(links)]),
                    "",
                )
            own = self.maybe(0.3, self.remark()) + own + self.maybe(0.3, self.remark())
            if not is_list and self.chance.random() < 0.5:
                self.naming = self.chance.choice(["tags", "names"])
                side = self.box(
                    "side", self.chance.choice([self.side(False), self.entries(1, True)])
                )
                after += self.chance.choice([side, self.box("foot", self.word("foot"))])
            return f"<title>{title}</title>{own}{after}", own
        if self.chance.random() < 0.08:
            own, after = self.chance.choice([self.remark(), self.heading(self.title)]), ""
            is_list, self.naming = True, self.chance.choice(["tags", "names"])
        menu = self.box("menu", self.bar(self.words("menu", 2, self.chance.choice([4, 12]))))
        logo = self.chance.choice([site, self.link("<img>"), self.link(site)])
        top = self.box(
            "top", self.maybe(0.7, logo + " ") + self.maybe(0.5, self.bar(self.words("menu", 1, 3)))
        )
        trail = self.word("trail") + " &gt; ".join(
            [*map(self.link, self.words("menu", 1, 3)), self.word("kind")]
        )
        trail = self.maybe(0.4, self.box("trail", trail))
        side = self.maybe(0.6, self.some(lambda: self.side(is_list), [1, 1, 2]))
        talk = self.some(lambda: self.post("comment", "author", "text"), [1, 2, 5])
        middle = own + after + self.maybe(0.08 * (not is_list), self.box("comments", talk))
        middle = self.chance.choice([middle, *[self.box("own", middle)] * 4])
        for _ in range(self.chance.choice([0, 0, 0, 1, 2])):
            tag = self.chance.choice(["form", "center", "font", "span", "table><td", "ul><li"])
            wrapped = f"<{tag}>{middle}</{tag.partition('>')[0]}>"
            middle = self.chance.choice([self.box("any", middle), wrapped])
        if not is_list and self.chance.random() < 0.1:  # A template's wrong name.
            middle = self.box(self.chance.choice(["side", "side", "top", "menu"]), middle)
        if self.chance.random() < 0.4:
            trail, middle = "", trail + middle
        columns = [side if self.naming == "tables" else self.box("side", side), middle]
        self.chance.shuffle(columns)
        middle = self.table([columns]) if self.naming == "tables" else "".join(columns)
        foot = self.maybe(0.4, self.bar(self.words("menu", 2, 5)) + "<br>") + self.lines(
            self.words("foot", 1, self.chance.choice([1, 5]))
        )
        parts = [
            self.maybe(0.6, top),
            self.maybe(0.85, menu.removesuffix(self.maybe(0.1, "</div>"))),
            trail,
            self.chance.choice([middle, self.box("any", middle)]),
            self.maybe(0.85, self.box("foot", foot)),
        ]
        box = f"<p>{self.word('box')}</p>" + self.maybe(
            0.5, f"<button>{self.word('menu')}</button>"
        )
        parts.insert(
            self.chance.choice([0, 2, 4, 5]),
            self.maybe(0.25 * (self.naming != "tables"), self.box("box", box)),
        )
        return f"<title>{title}</title>{''.join(parts)}", own
