"""A page that may be a list: its runs of rows, and where its controls lead."""

from functools import cached_property
from typing import Final

from turbohtml import Element

from mrcrawl.parse.html.links import PageLinks
from mrcrawl.parse.html.literals import is_address
from mrcrawl.parse.lists import forms
from mrcrawl.parse.lists.pagers import CONTROLS
from mrcrawl.parse.lists.rows import Run, runs_of, stands_alone

_CLICKABLE_ROWS: Final = (
    ":is(li, tr, div):is([data-id], [data-key], [data-uuid], [data-guid], [style*=pointer],"
    " [class*=click]):not(:has(a))"
)
_RUNNING: Final = "script:is([src], :not([type]), [type*=script i], [type=module])"
_MOST_RUNS: Final = 8


LITTLE: Final = 100
"""Characters of a page's own text, below which it says next to nothing."""
SHORT: Final = 1000


class ListPage:
    """One web page, whose text and links the draft already has."""

    def __init__(self, root: Element, links: PageLinks, main_text: str, outside: set[int]) -> None:
        self.root, self.links, self.draft, self.text = root, links, links.draft, main_text
        self._outside = outside
        """The numbers of the anchors outside the main text."""
        self._targets: dict[Element, str | None] = {}

    @cached_property
    def has_scripts(self) -> bool:
        return any(node.matches(_RUNNING) for node in self.links.markup.found["script"])

    @cached_property
    def scripts(self) -> str:
        return "\n".join(self.links.markup.codes)

    def resolve(self, href: str) -> str | None:
        return self.links.target(href)[0]

    @cached_property
    def runs(self) -> list[Run]:
        """The runs that may be entries, the weightiest first."""
        controls = self.root.select(f":is({CONTROLS}, {_CLICKABLE_ROWS}):not(nav *, footer *)")
        runs = runs_of([node for node in controls if node.tag != "option" and stands_alone(node)])
        if len(runs) > _MOST_RUNS:  # A large page has hundreds, nearly all in its menus.
            runs = self._longest(runs)
        return sorted((run for run in runs if run.could_be_entries), key=self._weight, reverse=True)

    def _longest(self, runs: list[Run]) -> list[Run]:
        """A few runs, in rising order. Those of the main text go before any others."""
        own: list[Run] = []
        others: list[Run] = []
        outside = set(map(self.links.layout.anchors.__getitem__, self._outside))
        for run in sorted(runs, key=lambda run: len(run.controls))[::-1]:
            (own if not outside.issuperset(run.controls) and self.is_own(run) else others).append(
                run
            )
            if len(own) == _MOST_RUNS:
                break
        return [*own, *others][:_MOST_RUNS][::-1]

    def _weight(self, run: Run) -> tuple[float, int]:
        """Of two runs in the same rows, the one with the titles counts."""
        titles = sum(len(node.text) for node in run.controls[:5] if node.tag == "a")
        return run.size / (3 if run.sidebar else 1) * (1 + 2 * self.is_own(run)) * (
            1 + 2 * run.is_dated
        ), titles

    def is_own(self, run: Run) -> bool:
        """Whether its rows are in the main text."""
        return 2 * sum(title in self.text for title in run.samples) > len(run.samples)

    def fills_page(self, run: Run, share: float) -> bool:
        return self.is_own(run) and run.size >= share * len(self.text)

    def target(self, node: Element) -> str | None:
        """Where a control leads, if it says so whole."""
        if node not in self._targets:
            names = ("href", "hx-get") if node.tag in ("a", "area") else ("hx-get",)
            written = [href for name in names if (href := node.attr(name)) and href[0] != "#"]
            if not (target := next(filter(None, map(self.resolve, written)), None)):
                values = (
                    v for k in node.attrs if k != "src" and is_address(v := node.attr(k) or "")
                )
                hidden = [*self.links.markup.led_to(forms.handler_of(node), node), *values]
                target = next(filter(None, map(self.resolve, hidden)), None)
            self._targets[node] = target
        return self._targets[node]
