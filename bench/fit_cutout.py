"""Refit cut_out on BSDS500 train: python -m bench.fit_cutout BSDS500_FOLDER

It needs the 'deep' extra, as a fifth of the trees are that method's.
"""

import argparse
from pathlib import Path

import numpy as np
from tqdm import tqdm, trange

import ncutws
from bench import fit, prompts
from bench.training_images import altered
from ncutws import cutout, metrics
from ncutws._core.image import as_image
from ncutws._core.threads import parallel_map, serial_blas
from ncutws.cutout.prompts import as_prompt
from ncutws.methods.default.combiner import save_table

VARIANTS, ROUNDS, PIECES_PER_PROMPT = range(20, 34), 4, 200  # the deep method saw other variants
UNITS, STEPS, DECAY = 48, 20_000, 0.1


class Example:
    """A prompt for one object, on its way through the rounds."""

    def __init__(self, image, tree, truth, prompt):
        self.image, self.tree, self.truth, self.prompt = image, tree, np.packbits(truth), prompt
        strokes = prompt.pop("scribbles", None)
        if strokes is not None:
            marked = np.column_stack([*strokes.nonzero(), strokes[strokes > 0]])
            prompt["points"] = [*marked[::3].tolist(), *prompt.get("points", [])]
        self.chances = None

    @property
    def mask(self):
        return np.unpackbits(self.truth, count=self.tree.basins.size).reshape(self.tree.shape) > 0

    def evidence(self):
        given = self.prompt.get("box"), self.prompt.get("points")
        return cutout.weigh(self.tree, self.image, as_prompt(None, *given, self.tree.shape))

    def advance(self, combiner, seed):
        """Apply the last round's combiner, and draw pieces to fit the next on."""
        evidence = self.evidence()
        if combiner is not None:
            self.chances = evidence.settled(combiner(evidence.cues(self.chances)))
        pieces, mask = evidence.pieces, self.mask
        targets = pieces.means(mask[pieces.rows, pieces.columns, None].astype(np.float32))[:, 0]
        # An error costs its area over the object's. Pieces far from it are seldom in doubt.
        weights = pieces.areas * evidence.is_open / mask.sum() + 1e-12
        weights *= min(1, 4 / weights.sum()) ** (0.5 * (1 - targets))
        doubt = 1 if self.chances is None else 0.1 + np.abs(targets - self.chances) ** 0.5
        odds = np.sqrt(weights * doubt, dtype=float)
        odds /= odds.sum()
        chosen = np.random.default_rng(seed).choice(pieces.count, PIECES_PER_PROMPT, p=odds)
        return evidence.cues(self.chances).T[chosen], targets[chosen], (weights / odds)[chosen]

    def correct(self, seed):
        """Add the clicks of a user who is not content yet."""
        rng, mask = np.random.default_rng(seed), self.mask
        has_strokes = len(self.prompt.get("points", [])) > 5
        for _ in range(
            rng.choice([0] * (12 if has_strokes or "box" in self.prompt else 2) + [1, 2, 3, 6])
        ):
            found = ncutws.cut_out(self.image, tree=self.tree, **self.prompt)
            self.prompt["points"] = [
                *self.prompt.get("points", []),
                prompts.next_click(mask, found),
            ]
        self.chances = None


def examples_of(paths, index, variant):
    """Of one image's objects: where they are, or in every other variant pasted on another image."""
    rng = np.random.default_rng([index, variant])
    pixels, truths = altered(*paths[index], (index, variant), False)
    masks = prompts.objects_in(truths)
    masks = [masks[each] for each in rng.integers(len(masks), size=5)] if masks else []
    if masks and variant % 2:
        other = rng.integers(len(paths))
        ground = altered(*paths[other], (other, variant), False)[0]
        pixels, mask = prompts.pasted(pixels, masks[0], ground, rng)
        masks = [mask] * 4 if mask.mean() > 0.005 else []
    elif rng.random() < 0.4:  # users also select sky, or a part
        areas = np.bincount(truths[0].ravel())
        segments = np.flatnonzero((areas > 0.01 * areas.sum()) & (areas < 0.6 * areas.sum()))
        masks += [truths[0] == segment for segment in rng.permutation(segments)[:1]]
    if not masks:
        return []
    image = as_image(pixels.mean(axis=2).astype(np.uint8) if rng.random() < 0.08 else pixels)
    tree = ncutws.build_hierarchy(image, method="default" if variant % 5 else "deep")
    return [Example(image, tree, mask, prompts.random_prompt(mask, rng)) for mask in masks]


def fit_rounds(examples, rounds, path):
    combiners = [None]
    for _ in tqdm(range(rounds), "Rounds", disable=None):
        samples = parallel_map(
            lambda item: item[1].advance(combiners[-1], item[0]), enumerate(examples)
        )
        columns = map(np.concatenate, zip(*samples, strict=True))
        combiners.append(fit.train(*columns, np.random.default_rng(0), UNITS, STEPS, DECAY))
    save_table({"pieces": combiners[1:]}, path)
    cutout.load_table.cache_clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    images, truths = metrics.bsds500(parser.parse_args().bsds500, "train")
    paths = [(images[name], truths[name]) for name in images]
    examples = [
        example
        for index in trange(len(paths), desc="Trees", disable=None)
        for variant in VARIANTS
        for example in examples_of(paths, index, variant)
    ]
    with serial_blas():
        fit_rounds(examples[::3], 2, cutout.TABLE)  # a first model, whose errors draw more clicks
        parallel_map(lambda item: item[1].correct(item[0]), enumerate(examples))
        fit_rounds(examples, ROUNDS, cutout.TABLE)


if __name__ == "__main__":
    main()
