"""Marking a page's entries and pager among its links, and saying what could not be had."""

import re
from functools import cached_property
from itertools import islice, pairwise
from typing import Final

from turbohtml import Element

from mrcrawl.parse.draft import collapse
from mrcrawl.parse.html.links import PageLinks
from mrcrawl.parse.html.literals import is_address
from mrcrawl.parse.lists import forms, script_pagers, shells
from mrcrawl.parse.lists.labels import LONGEST, says_empty
from mrcrawl.parse.lists.pagers import CONTROLS, Pager, is_kin, is_step, pagers_of
from mrcrawl.parse.lists.rows import DATE, ENTRY_CHARACTERS, Run, above, runs_of, stands_alone
from mrcrawl.records import Gap
from mrcrawl.urls.actions import action_of
from mrcrawl.urls.links import MOST_PAGES, Link, LinkKind, names_file
from mrcrawl.urls.normalize import host_of
from mrcrawl.urls.posted import posted_url

_ORDINARY: Final = LinkKind.LINK.value
_CLICKABLE_ROWS: Final = (
    ":is(li, tr, div):is([data-id], [data-key], [data-uuid], [data-guid], [style*=pointer],"
    " [class*=click]):not(:has(a))"
)
_DEAD_LINKS: Final = 'a:is(:not([href], [name]), [href=""], [href="#"], [href^=javascript i])'
_SCRIPTED_LINKS: Final = """[href^=javascript i][href*="("]:not([href*=void]), [onclick]"""
_RUNNING: Final = "script:is([src], :not([type]), [type*=script i], [type=module])"
_PLACE_IN_PAGE: Final = re.compile(r"#[\w.:-]+|(?:mailto|tel):.*")
_ONLY_PAGE: Final = re.compile(r"(?<![\d/])1 ?/ ?1(?![\d/])")
_LOOKED_AT: Final = 12_000
_MOST_RUNS: Final = 8
_LITTLE: Final = 100
"""Characters of a page's own text, below which it says next to nothing."""
_SHORT: Final = 1000


class ListReader:
    """Reads one web page, whose text and links the draft already has."""

    def __init__(self, root: Element, links: PageLinks, main_text: str) -> None:
        self._root, self._links, self._draft, self._text = root, links, links.draft, main_text
        self._targets: dict[Element, str | None] = {}

    def read(self) -> None:
        draft = self._draft
        pager, entries = self._pager_and_entries()
        gap = self._turn_by_script() or (self._turn(pager, entries) if pager else None)
        is_turned = any(link.kind == LinkKind.PAGER for link in draft.links.values())
        if entries and (pager or is_turned or self._is_board(entries)):
            draft.listing, draft.unordered = True, entries.is_unordered()
            self._mark(entries)
        if self._root.select_one(_RUNNING):
            draft.gap = self._hidden(entries, pager is not None or is_turned, gap)
        else:
            draft.gap = gap

    @cached_property
    def _scripts(self) -> str:
        return "\n".join(self._links.markup.codes)

    def _resolve(self, href: str) -> str | None:
        return self._links.target(href)[0]

    @cached_property
    def _may_be_list(self) -> bool:
        """Whether much of the main text follows lines that start with a link or have a date."""
        if len(text := self._text) < ENTRY_CHARACTERS:
            return True
        anchors = {link.anchor[:12] for link in self._draft.links.values() if not link.boilerplate}
        starts, at = [], 0
        for line in text[:_LOOKED_AT].split("\n"):
            if len(line) > 8 and (line[:12] in anchors or (len(line) < 250 and DATE.search(line))):
                starts.append(at)
            at += len(line) + 1
        covered = sum(min(b - a, ENTRY_CHARACTERS) for a, b in pairwise([*starts, at]))
        return len(starts) > 2 and 2 * covered > at

    @cached_property
    def _runs(self) -> list[Run]:
        """The runs that may be entries, the weightiest first."""
        controls = self._root.select(f":is({CONTROLS}, {_CLICKABLE_ROWS}):not(nav *, footer *)")
        runs = runs_of([node for node in controls if node.tag != "option" and stands_alone(node)])
        if len(runs) > _MOST_RUNS:  # A large page has hundreds, nearly all in its menus.
            runs = sorted(runs, key=lambda run: (self._is_own(run), len(run.controls)))[
                -_MOST_RUNS:
            ]
        return sorted((run for run in runs if run.could_be_entries), key=self._weight, reverse=True)

    def _weight(self, run: Run) -> tuple[float, int]:
        """Of two runs in the same rows, the one with the titles counts."""
        titles = sum(len(node.text) for node in run.controls[:5] if node.tag == "a")
        return run.size * (1 + 2 * self._is_own(run)) * (1 + 2 * run.is_dated), titles

    def _is_own(self, run: Run) -> bool:
        """Whether its rows are in the main text."""
        return 2 * sum(title in self._text for title in run.samples) > len(run.samples)

    def _fills_page(self, run: Run, share: float) -> bool:
        return self._is_own(run) and run.size >= share * len(self._text)

    def _is_board(self, run: Run) -> bool:
        """Whether a run is surely the list that the page is for."""
        return run.is_dated and len(run.controls) > 2 and self._fills_page(run, 0.4)

    def _target(self, node: Element) -> str | None:
        """Where a control leads, if it says so whole."""
        if node not in self._targets:
            names = ("href", "hx-get") if node.tag in ("a", "area") else ("hx-get",)
            written = [href for name in names if (href := node.attr(name)) and href[0] != "#"]
            if not (target := next(filter(None, map(self._resolve, written)), None)):
                values = (
                    v for k in node.attrs if k != "src" and is_address(v := node.attr(k) or "")
                )
                hidden = [*self._links.markup.led_to(forms.handler_of(node), node), *values]
                target = next(filter(None, map(self._resolve, hidden)), None)
            self._targets[node] = target
        return self._targets[node]

    def _pager_and_entries(self) -> tuple[Pager | None, Run | None]:
        if not self._may_be_list:
            return None, None
        url, controls = self._draft.url, self._root.select(CONTROLS)
        for pager in islice(pagers_of(controls, url, self._target), 8):
            entries = self._entries_beside(pager)
            if self._is_pager(pager, entries):
                return pager, entries
        steps, has_dates = self._steps(), len(DATE.findall(self._text, 0, 6000)) > 1
        if (
            not (has_dates or steps or len(self._root.select(_SCRIPTED_LINKS)) > 2)
            or not self._runs
        ):
            return None, None
        entries = self._runs[0]
        size = len(entries.controls)
        if size > 2 and self._fills_page(entries, 0.4):
            steps = {target for target in steps if is_step(url, target, size)}
            for node in controls if steps else ():
                if self._target(node) in steps and node not in entries.controls:
                    return Pager(node, False, node), entries
        return None, entries

    def _steps(self) -> set[str]:
        """The links that may be the next page's, going by their address alone."""
        url = self._draft.url
        stem = re.sub(r"(?:\W\w{0,8}\d+/?|index)?(?:\.\w+)?$", "", url) if "?" not in url else url
        stem, longest = stem.partition("?")[0], len(url) + 24
        return {
            target
            for target, link in self._draft.links.items()
            if target.startswith(stem)
            and len(link.anchor) <= LONGEST
            and len(url) <= len(target) <= longest
            and target.rstrip("/.ahjlmpstx")[-1].isdigit()
        }

    def _entries_beside(self, pager: Pager) -> Run | None:
        own = {node for _, node in pager.numbered} | {pager.place}
        runs = (run for run in self._runs if not (run.size < _LITTLE and own & set(run.controls)))
        return next(runs, None)

    def _is_pager(self, pager: Pager, entries: Run | None) -> bool:
        """The pages of an article, a calendar or a slide show, and the next article, are none."""
        url, target = self._draft.url, pager.next and self._target(pager.next)
        if target and host_of(target) != host_of(url):
            return False
        if pager.is_sure and len(self._text) < 3 * _LITTLE:
            pages = {url, target, *(self._target(node) for _, node in pager.numbered)}
            return bool(entries or self._draft.links.keys() - pages)
        if not entries:
            return False
        if pager.is_sure:
            is_apart = len(self._text) < _SHORT and self._surrounds(pager, entries)
            return self._fills_page(entries, 0.3) or (is_apart and entries.is_dated)
        if len(entries.controls) < 3 or not self._fills_page(entries, 0.4):
            return False
        if target:
            return is_kin(url, target, len(entries.controls))
        is_in_form = pager.place.closest("form") is not None
        return (entries.is_dated or is_in_form) and self._surrounds(pager, entries)

    @staticmethod
    def _surrounds(pager: Pager, entries: Run) -> bool:
        """Whether the entries and the pager have a part of the page to themselves."""
        around = set(pager.place.ancestors)
        box = next(node for node in entries.rows[0].ancestors if node in around)
        return 2 * entries.size >= sum(map(len, box.stripped_strings)) - _LITTLE

    def _turn(self, pager: Pager, entries: Run | None) -> Gap | None:
        """Mark the links to later pages, and say if there is one that cannot be had."""
        url = self._draft.url
        for number, node in pager.numbered:
            if (target := self._target(node)) and pager.number < number <= MOST_PAGES:
                self._add_page(target, str(number))
        if pager.next is None or _ONLY_PAGE.search(above(pager.next, 2).text[:500]):
            return None
        if pager.number >= MOST_PAGES:
            return Gap.ALL_NEW
        code = forms.handler_of(pager.next)
        target = self._target(pager.next)
        if target and target != url and "PostBack" not in code:
            return None if self._add_page(target, pager.next.text) else Gap.PAGER
        if self._submit(pager.next, pager.number and pager.number + 1):
            return None
        if target == url and not code:
            return None  # The last page's link to the next often leads back to it.
        return Gap.PAGER if self._root.select_one(_RUNNING) or code else None

    def _add_page(self, target: str, anchor: str) -> bool:
        url = self._draft.url
        if target == url or host_of(target) != host_of(url):
            return False
        self._draft.links[target] = Link(target, collapse(anchor), kind=LinkKind.PAGER.value)
        return True

    def _submit(self, control: Element, number: int) -> bool:
        draft = self._draft
        found = forms.submission(
            self._root, control, number, self._links.markup.scripts, draft.charset or "utf-8"
        )
        action = found and (self._resolve(found.action) if found.action else draft.url)
        if not found or not action or action_of(action):
            return False
        if found.is_posted:
            draft.form = found.fields
            return self._add_page(posted_url(action, draft.url), control.text)
        target = self._resolve(f"{action.partition('?')[0]}?{found.fields}")
        return bool(target and self._add_page(target, control.text))

    def _turn_by_script(self) -> Gap | None:
        pages, count = script_pagers.pages(self._scripts)
        targets = [target for page in pages if (target := self._resolve(page))]
        for target in targets:
            self._draft.links[target] = Link(target, kind=LinkKind.PAGER.value)
        return Gap.ALL_NEW if count > MOST_PAGES and self._draft.url in targets[-1:] else None

    def _mark(self, entries: Run) -> None:
        """On a page of one list, the links that are not its entries are boilerplate."""
        links = self._draft.links
        others = (
            run for run in self._runs[:6] if above(run.rows[0], 1) != above(entries.rows[0], 1)
        )
        is_alone = not any(run.is_dated and self._is_own(run) for run in others)
        targets = set(filter(None, map(self._target, entries.controls)))
        for target, link in links.items() if targets else ():
            if link.kind == _ORDINARY and target in targets:
                links[target] = link._replace(boilerplate=False)
            elif link.kind == _ORDINARY and is_alone and not link.attachment:
                links[target] = link._replace(boilerplate=True)

    def _hidden(self, entries: Run | None, has_pager: bool, gap: Gap | None) -> Gap | None:
        """What the page's scripts may keep from a reader that runs none."""
        draft = self._draft
        is_list = entries and (draft.listing or self._fills_page(entries, 0.6))
        if entries and is_list and self._is_dead(entries):
            return Gap.DEAD_ENTRIES
        if gap or has_pager:
            return gap
        if entries and draft.listing:
            if shells.awaits(self._root, self._scripts, shells.LISTS):
                return Gap.SHELL
            is_awaited = shells.has_blank_pager(self._root) and len(entries.controls) > 4
            return Gap.PAGER if is_awaited and self._may_page() else Gap.MAYBE_MORE
        return self._dead_files() or self._shell()

    def _may_page(self) -> bool:
        """A server's template leaves the box empty too, where there is one page."""
        named = (node.attr("src") or "" for node in self._root.select("script[src]"))
        return "pag" in " ".join([self._scripts.replace("ageview", ""), *named]).lower()

    def _is_dead(self, entries: Run) -> bool:
        anchors = {link.anchor[:12] for link in self._draft.links.values()}
        for row, control in zip(entries.rows, entries.controls, strict=False):
            if any(map(self._target, row.select("a, [onclick]") or [control])):
                return False
            is_place = _PLACE_IN_PAGE.fullmatch(control.attr("href") or "")
            if is_place or collapse(control.text)[:12] in anchors:
                return False
        handlers = set(map(forms.handler_of, entries.controls))
        return len(entries.controls) > 2 and (entries.is_dated or len(handlers) > 2)

    def _dead_files(self) -> Gap | None:
        named = ((collapse(node.text), node) for node in self._root.select(_DEAD_LINKS))
        dead = {
            name
            for name, node in named
            if "." in name and names_file(name) and not self._target(node)
        }
        return (
            Gap.DEAD_FILES
            if dead and dead - {link.anchor for link in self._draft.links.values()}
            else None
        )

    def _shell(self) -> Gap | None:
        root, links = self._root, self._draft.links.values()
        if len(self._text) > 3 * _SHORT or root.select_one("frameset, iframe[src], embed, object"):
            return None
        if any(link.kind == LinkKind.REDIRECT for link in links):
            return None
        own = [link for link in links if link.kind == _ORDINARY and not link.boilerplate]
        prose = len(self._text) - sum(len(link.anchor) for link in own)
        if any(link.attachment for link in own):
            return None
        if self._draft.published and prose > _LITTLE:
            return None
        if says_empty(self._text) and not shells.is_template(root):
            return None
        if (
            shells.awaits(root, self._scripts, shells.HOLDERS)
            or shells.has_blank_pager(root)
            or shells.is_template(root)
        ):
            return Gap.SHELL if prose < _SHORT else Gap.MAYBE_MORE
        if self._text and not shells.has_blank_content(root):
            return None
        if any(self._is_own(run) and run.size > _LITTLE for run in self._runs[:1]):
            return None
        return Gap.SHELL if prose < _LITTLE else Gap.MAYBE_MORE
