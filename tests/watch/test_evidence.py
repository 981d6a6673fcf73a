"""What a site shows of itself over five mornings. It is in Finnish, which no word list has."""

import tomllib

import pytest
from board import report
from sites import LoopbackSite, crawl

from mrcrawl import Store
from mrcrawl.reports.explain import explain
from mrcrawl.reports.learnt import as_toml, learnt_rules
from mrcrawl.settings.rules import SiteRule
from mrcrawl.watch.noise import is_ignored

WEATHER = ["", "aurinkoista", "pilvistä", "sadetta", "sumua", "lunta"]
FIREWALL = "<title>Estetty</title><p>Palomuuri on estänyt tämän pyynnön. Tunniste {}</p>"


def framed(title, content, day):
    return (
        f'<title>{title}</title><nav><a href="/">Etusivu</a></nav><main><h1>{title}</h1>{content}'
        f"</main><div class=saa>Sää: {WEATHER[day]}</div><footer>Kuusikylän kunta</footer>"
    )


def answer(path, day):
    titles = {n: f"Hankintailmoitus numero {n}: tien kunnostus" for n in range(1, 13)}
    unlisted = {8: day in (2, 3), 12: day >= 2}
    entries = (
        f'<li><a href="/n/{n}.html">{title}</a></li>'
        for n, title in titles.items()
        if not unlisted.get(n)
    )
    home = framed("Hankinnat", f"<ul>{''.join(entries)}</ul><p>Tervetuloa sivuillemme.</p>", day)
    if path == "/" or (path == "/n/5.html" and day >= 2):
        return home
    number = next((n for n in titles if path == f"/n/{n}.html"), None)
    if number is None or (number == 4 and day >= 2):
        return framed("Voi ei", f"<p>Osoitteesta {path} ei löydy yhtään mitään.</p>", day)
    if number == 6 and day in (2, 3):
        return FIREWALL.format(day * 1234567)
    content = (
        f"<p>Kunta pyytää tarjouksia {'hyvin ' * number}pitkän tien kunnostamisesta. Työhön kuuluu "
        "ojien kaivaminen, uusi päällyste sekä liikennemerkkien vaihtaminen koko matkalta.</p>"
        f"<p>Määräaika: {21 if day >= 5 else 14}.5.2031</p>"
        f"<p>Huolto käynnit: {12 if (number, day >= 2) == (1, True) else 4}</p>"
        f"<p>Penkkejä: {9 if number == 6 and day > 1 else 7}</p>"
        f"<p>Käynnit: {17 * day + number}</p><p>Vielä {40 - day} päivää jäljellä</p>"
        + f"<p>Jonossa: {day * day}</p>"
        * (number == 3)
    )
    state = "peruttu" if (number, day >= 2) == (2, True) else "avoin"
    side = f"<aside><dl><dt>Tila</dt><dd>{state}</dd></dl></aside>"
    return framed(titles[number], content, day) + side


@pytest.fixture(scope="module")
def mornings(tmp_path_factory):
    folder, days = tmp_path_factory.mktemp("evidence"), {}
    with LoopbackSite() as site:
        site.serve("/robots.txt", "", 404)
        for day in range(1, 6):
            site.serve("*", lambda request, day=day: answer(request.path, day))
            store = crawl(folder, site.url(), refresh=True)
            days[day] = {p: (r["change"], r["difference"]) for p, r in report(store).items()}
            days[day, "unchecked"] = sum(health.unchecked for health in store.health())
        return days, site, Store(folder)


def test_the_first_morning_has_the_amendments_and_none_of_the_noise(mornings):
    days, site, _ = mornings
    assert days[2] == {
        "/n/1.html": ("changed", "Huolto käynnit: 4 → Huolto käynnit: 12"),
        "/n/2.html": ("changed", "Tila avoin → Tila peruttu"),
        "/n/3.html": ("changed", "Jonossa: 1 → Jonossa: 4"),
        "/n/4.html": ("gone", "the page says that it does not exist"),
        "/n/5.html": ("gone", "the site shows its home page in its place"),
        "/n/8.html": ("gone", f"no longer listed on {site.url()}"),
    }


def test_a_page_behind_the_firewall_is_unchecked_and_then_compared_with_its_last_version(mornings):
    days, site, store = mornings
    assert [days[day, "unchecked"] for day in (2, 3, 4)] == [1, 1, 0]
    assert days[4]["/n/6.html"] == ("changed", "Penkkejä: 7 → Penkkejä: 9")
    assert not any("Palomuuri" in page.text for page in store.versions(site.url("/n/6.html")))


def test_a_place_that_changes_on_every_visit_falls_silent(mornings):
    days = mornings[0]
    assert days[3].keys() == {"/n/3.html"}
    assert days[4].keys() == {"/n/6.html", "/n/8.html"}
    assert days[4]["/n/8.html"][0] == "new"


def test_a_deadline_that_moves_on_every_notice_is_no_noise(mornings):
    told = ("changed", "Määräaika: 14.5.2031 → Määräaika: 21.5.2031")
    assert mornings[0][5] == {f"/n/{n}.html": told for n in range(1, 13) if n not in (4, 5)}


def test_an_address_that_cannot_exist_is_asked_for_once(mornings):
    assert mornings[1].paths().count("/n/mrcrawl-no-such-page.html") == 1


def test_rules_and_explain_show_what_was_learnt_and_why(mornings):
    _, site, store = mornings
    text = as_toml(store, learnt_rules(store))
    rules = [SiteRule.model_validate(rule) for rule in tomllib.loads(text)["sites"].values()]
    assert {ignored.text for rule in rules for ignored in rule.ignore} == {
        "käynnit: #", "vielä # päivää", "jonossa: #", "sää: *"
    }  # fmt: skip
    assert ["ei löydy" in phrase for rule in rules for phrase in rule.not_found] == [True]
    assert ["Palomuuri" in phrase for rule in rules for phrase in rule.error_page] == [True]
    evidence = " ".join(rule.evidence for rule in explain(store, site.url("/n/3.html")).learnt)
    for words in ("pages in pass", "the last 3 visits", "an address that cannot exist"):
        assert words in evidence


def test_a_slow_counter_and_a_countdown_that_changes_its_words_are_learnt(site, store):
    def slow(path, day):
        if path == "/":
            entries = (f'<li><a href="/n/{n}">Hankintailmoitus {n}</a>' for n in range(9))
            return framed("Hankinnat", f"<ul>{''.join(entries)}</ul>", 1)
        number = int(path[3:])
        left = number + 6 - day
        countdown = f"Zbývá {left} dní" if left > 4 else f"Zbývají {left} dny"
        reads = sum(earlier % 3 == number % 3 for earlier in range(day + 1))
        text = "Kunta pyytää tarjouksia pitkän tien kunnostamisesta. " * 3
        ending = "Zrušeno" if (number, day) == (8, 3) else countdown
        return framed("Tie", f"<p>{text}</p><p>Lukijat: {reads}</p><div>{ending}</div>", 1)

    site.serve("/robots.txt", "", 404)
    site.serve("/sitemap.xml", "", 404)
    told = []
    for day in (1, 2, 3):
        site.serve("*", lambda request, day=day: slow(request.path, day))
        told.append(report(crawl(store, site.url(), refresh=True)))
    assert told[1].keys() == {"/n/2", "/n/5", "/n/8"}
    assert {path: row["difference"] for path, row in told[2].items()} == {
        "/n/8": "Zbývá 12 dní → Zrušeno"
    }


def test_a_site_that_shows_one_page_for_everything_is_failing_and_has_no_rows(site, store):
    site.serve("/robots.txt", "", 404)
    site.serve("*", lambda request: answer(request.path, 1))
    crawl(store, site.url())
    site.serve("*", framed("Huoltokatko", "<p>Palaamme asiaan huomenna aamulla.</p>", 1))
    done = crawl(store, refresh=True)
    assert report(done) == {}
    assert [(health.health, health.unchecked) for health in done.health()] == [("failing", 13)]


@pytest.mark.parametrize(
    ("ignore", "expected"),
    [("Bidders Online: #", True), ("bidders online", True), ("online", False),
     ({"css": "div.box"}, True), ({"css": "aside"}, False),
     ({"css": "div.box", "text": "bidders online"}, False),
     ({"css": "div.box > p", "text": "bidders online"}, True)],
)  # fmt: skip
def test_a_rule_of_the_user_names_a_place(ignore, expected):
    rules = SiteRule.model_validate({"hosts": "a.test", "ignore": ignore}).ignore
    assert is_ignored("body > div.box > p", "bidders online: #", rules) == expected
