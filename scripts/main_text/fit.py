#!/usr/bin/env python3
"""Fit the model that finds a page's main text. It needs `pip install jax optax trafilatura`.

CORPUS has a JSON object a line, in xz: `id`, `url`, `html`, and either the main `text` or passages
that it `has` and `lacks`. With `--hold-out K/N`, the Kth of N parts of the sites is left out of the
fit, so that the weights can be scored on it.
"""

import argparse
import json
import lzma
import random
from collections import Counter, defaultdict
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from made_up import NAMES

from examples import (
    Example,
    completed,
    example,
    fold_of,
    in_chinese,
    layout_of,
    made_up,
    site_of,
)
from mrcrawl.parse.html.features import Page
from mrcrawl.parse.html.line_text import STEMS
from mrcrawl.parse.html.model import KIN_WIDTH, ROUNDS, scores
from mrcrawl.parse.html.names import Vocabulary, names_of

WEIGHTS = Path(__file__).parents[2] / "mrcrawl/parse/html/main_text.npz"
WIDTH, BOX_WIDTH, NAME_WIDTH, STEM_WIDTH = 32, 24, 8, 6
F1, DECAY = 0.7, 0.3
NAME_SITES, STEM_SITES = 12, 40
"""A word is known if so many sites have it."""
ROOM = {"lines": 3072, "boxes": 1152, "names": 15_360, "stems": 16_384, "pages": 96}
"""Every batch is padded to these sizes, so that the step is compiled once."""


def with_draft(row: dict) -> dict:
    from trafilatura import extract

    return completed(row, extract(row["html"], include_comments=False) or "")


def examples_of(rows: list[dict]) -> tuple[list[str], list[Example]]:
    """The words of names, and the examples. Nothing here learns from the labels."""
    sites = defaultdict(set)
    for row in rows:
        layout = layout_of(row["html"])
        sites[site_of(row)] |= names_of(layout.parts, layout.marks).words()
    uses = Counter(word for words in sites.values() for word in words)
    own = {word for names in NAMES.values() for word in names if word.isalpha()} | {
        "<center",
        "<font",
    }
    words = sorted(own | {word for word, count in uses.items() if count >= NAME_SITES})
    vocabulary, chance, examples = Vocabulary(words), random.Random(0), []
    for row in rows:
        site, layout = site_of(row), layout_of(row["html"])
        if layout.lines:
            examples.append(example(site, layout, row, vocabulary))
            if "text" in row and len(layout.lines) < 400 and chance.random() < 0.2:
                other, text = in_chinese(row)
                examples.append(example(site, other, {"id": row["id"], "text": text}, vocabulary))
            for other, own in made_up(layout, row, chance):
                if other.lines:
                    examples.append(example(site, other, {"lines": own}, vocabulary))
    return words, examples


def batches(examples: list[Example], tags: int, chance: np.random.Generator):
    """The first `tags` words of names are tags."""
    waiting, used = [], np.zeros(len(ROOM))
    room = np.array([*ROOM.values()])
    for number in chance.permutation(len(examples)):
        page = examples[number].page
        size = np.array([len(page.lines), len(page.boxes), len(page.names), len(page.stems), 1])
        if (size >= room).any():
            continue
        if (used + size >= room).any():
            yield joined(waiting)
            waiting, used = [], np.zeros(len(ROOM))
        if chance.random() < (
            0.25 if examples[number].is_real else 0.5
        ):  # As if in a language that the model does not know.
            page = page._replace(stems=page.stems * 0)
        if chance.random() < 0.12:  # As if its classes were made by a machine.
            page = page._replace(names=page.names * (page.names <= tags))
        waiting.append(examples[number]._replace(page=page))
        used += size


def joined(examples: list[Example]):
    """Several pages as one, with a last page that takes the padding."""
    columns = defaultdict(list)
    line = box = 0
    for number, (_, page, labels, weights, tokens, _) in enumerate(examples):
        count = len(page.lines)
        is_box = page.name_owners >= count
        shifted = page._replace(
            firsts=page.firsts + line,
            ends=page.ends + line,
            line_parents=page.line_parents + box,
            roots=page.roots + box,
            box_parents=page.box_parents + box,
            twins=page.twins + line + box,
            kin=page.kin + line + box,
            box_ends=page.box_ends + box,
            neighbours=page.neighbours.T + line,
            name_owners=page.name_owners + np.where(is_box, ROOM["lines"] + box - count, line),
            stem_lines=page.stem_lines + line,
        )
        extra = {
            "labels": labels,
            "weights": weights,
            "tokens": tokens,
            "pages": np.full(count, number),
        }
        for name, column in (shifted._asdict() | extra).items():
            columns[name].append(column)
        line, box = line + count, box + len(page.boxes)
    last = ROOM["lines"] - 1
    fills = {"firsts": last, "ends": last + 1, "name_owners": last, "stem_lines": last}
    fills |= {"box_ends": ROOM["boxes"], "roots": ROOM["boxes"] - 1}
    fills |= dict.fromkeys(["twins", "kin"], ROOM["lines"] + ROOM["boxes"] - 1)
    rooms = dict.fromkeys(["boxes", "firsts", "ends", "box_parents", "box_ends"], "boxes")
    rooms |= {"names": "names", "name_owners": "names", "stems": "stems", "stem_lines": "stems"}
    padded = {}
    for name, pieces in columns.items():
        kind = np.float32 if pieces[0].dtype.kind == "f" or name == "tokens" else np.int32
        shape = ROOM[rooms.get(name, "lines")], *pieces[0].shape[1:]
        padded[name] = np.full(shape, fills.get(name, 0), kind)
        column = np.concatenate(pieces)
        padded[name][: len(column)] = column
    padded["neighbours"][line:] = np.arange(line, last + 1)[:, None]
    padded["neighbours"] = padded["neighbours"].T
    return Page(*(padded.pop(name) for name in Page._fields)), padded


def first_weights(page: Page, names: int, stems: int, chance: np.random.Generator) -> dict:
    shapes = {
        "line": (page.lines.shape[1] + NAME_WIDTH + STEM_WIDTH, WIDTH),
        "box": (page.boxes.shape[1] + NAME_WIDTH, BOX_WIDTH),
        "last": (WIDTH, WIDTH // 2),
    }
    for number in range(ROUNDS):
        shapes[f"box{number}"] = 2 * BOX_WIDTH + 3 * WIDTH + 1, BOX_WIDTH
        shapes[f"line{number}"] = 2 * BOX_WIDTH + 3 * WIDTH + KIN_WIDTH + 2, WIDTH
    weights = {name: chance.normal(0, shape[0] ** -0.5, shape) for name, shape in shapes.items()}
    weights |= {f"{name}_bias": np.zeros(shape[1]) for name, shape in shapes.items()}
    weights |= {f"vote{number}": chance.normal(0, 0.1, (WIDTH, 1)) for number in range(ROUNDS)}
    weights |= {
        "names": chance.normal(0, 0.02, (names + 1, NAME_WIDTH)),
        "stems": chance.normal(0, 0.02, (stems + 1, STEM_WIDTH)),
        "out": chance.normal(0, 0.1, (WIDTH // 2, 1)),
        "out_bias": np.zeros(1),
    }
    return {name: jnp.asarray(array, jnp.float32) for name, array in weights.items()}


def loss(weights: dict, page: Page, batch: dict):
    """The cross entropy of the lines, and each page's shortfall in F1."""
    known = {name: weights[name].at[0].set(0) for name in ("names", "stems")}
    odds = scores(weights | known, page, jnp, jax.ops.segment_sum)
    entropy = (
        optax.sigmoid_binary_cross_entropy(odds, 0.01 + 0.98 * batch["labels"]) @ batch["weights"]
    )
    kept, wanted = jax.nn.sigmoid(odds) * batch["tokens"], batch["labels"] * batch["tokens"]
    both, either = (
        jax.ops.segment_sum(words, batch["pages"], ROOM["pages"])
        for words in (kept * batch["labels"], kept + wanted)
    )
    return entropy + F1 * (1 - (2 * both + 1) / (either + 1)).sum()


def forgetful(page: Page, chance: np.random.Generator) -> Page:
    """Hide words and blur numbers, so that the model leans on no single one."""
    names, stems = chance.random(2**16) > 0.15, chance.random(len(page.stems)) > 0.3
    return page._replace(
        names=page.names * names[page.names] * (chance.random(len(page.names)) > 0.1),
        stems=page.stems * stems,
        lines=page.lines + 0.15 * chance.standard_normal(page.lines.shape, np.float32),
        boxes=page.boxes + 0.15 * chance.standard_normal(page.boxes.shape, np.float32),
    )


def fit(
    words: list[str], examples: list[Example], epochs: int, seed: int = 0
) -> dict[str, np.ndarray]:
    real = [example for example in examples if example.is_real]
    sites = defaultdict(lambda: np.zeros(STEMS, bool))
    for site, page, *_ in real:
        sites[site][page.stems] = True
    hashes = (sum(sites.values(), np.zeros(STEMS)) >= STEM_SITES).nonzero()[0]
    numbers = np.zeros(STEMS, np.int32)
    numbers[hashes] = np.arange(len(hashes)) + 1
    scales = {}
    for name in ("lines", "boxes"):
        rows = np.concatenate([getattr(example.page, name) for example in examples])
        scales[name] = rows.mean(0), rows.std(0) + 0.1

    def prepared(example: Example) -> Example:
        page, share = example.page, 1 if example.is_real else 0.4
        known = numbers[page.stems].nonzero()
        scaled = {
            name: (getattr(page, name) - mean) / spread for name, (mean, spread) in scales.items()
        }
        page = page._replace(
            stems=numbers[page.stems][known], stem_lines=page.stem_lines[known], **scaled
        )
        return example._replace(
            page=page,
            weights=example.weights * share,
            tokens=example.tokens * (example.is_real or chance.random() < share),
        )

    chance = np.random.default_rng(seed)
    examples = [*map(prepared, examples)]
    weights = first_weights(examples[0].page, len(words), len(hashes), chance)
    tags = sum(word.startswith("<") for word in words)
    steps = epochs * sum(1 for _ in batches(examples, tags, chance))
    rate = optax.warmup_cosine_decay_schedule(0, 6e-3, steps // 20, steps, 1e-4)
    optimizer = optax.chain(optax.clip_by_global_norm(5), optax.adamw(rate, weight_decay=DECAY))

    @jax.jit
    def step(weights, state, page, batch):
        value, slopes = jax.value_and_grad(loss)(weights, page, batch)
        updates, state = optimizer.update(slopes, state, weights)
        return optax.apply_updates(weights, updates), state, value

    state = optimizer.init(weights)
    for epoch in range(epochs):
        total = 0.0
        for page, batch in batches(examples, tags, chance):
            weights, state, value = step(weights, state, forgetful(page, chance), batch)
            total += float(value)
        print(f"epoch {epoch + 1}: loss {total / len(real):.4f}", flush=True)

    arrays = {name: np.array(array) for name, array in weights.items()}
    for layer, (mean, spread) in zip(("line", "box"), scales.values(), strict=True):
        arrays[layer][: len(mean)] /= spread[:, None]
        arrays[f"{layer}_bias"] -= mean @ arrays[layer][: len(mean)]
    arrays = {name: array.astype(np.float16) for name, array in arrays.items()}
    return arrays | {"name_words": np.array(words), "stem_hashes": hashes.astype(np.uint16)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--hold-out", metavar="K/N")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    with lzma.open(options.corpus, "rt") as file:
        rows = [*map(json.loads, file)]
    words, examples = examples_of([row if "text" in row else with_draft(row) for row in rows])
    if options.hold_out:
        fold, folds = map(int, options.hold_out.split("/"))
        examples = [example for example in examples if fold_of(example.site, folds) != fold - 1]
    np.savez_compressed(options.output, **fit(words, examples, options.epochs))


if __name__ == "__main__":
    main()
