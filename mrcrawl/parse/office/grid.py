"""Puts cells under the right heading, where a file gives only each cell's left edge."""

from collections.abc import Sequence

from mrcrawl.parse.blocks import Table

PlacedRow = Sequence[tuple[int, str]]
"""Each cell's left edge and text."""


def table_by_edges(rows: Sequence[PlacedRow], slack: int = 0) -> Table:
    """A column starts at each edge. Edges no more than `slack` apart are one."""
    columns: dict[int, int] = {}
    start, column = None, -1
    for edge in sorted({edge for row in rows for edge, _ in row}):
        if start is None or edge - start > slack:
            start, column = edge, column + 1
        columns[edge] = min(column, 256)
    table = []
    for row in rows:
        cells: list[str] = []
        for edge, text in row:
            cells += [""] * (columns[edge] - len(cells)) + [text]
        table.append(cells)
    return Table(table)
