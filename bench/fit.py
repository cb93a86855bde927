"""Refit the default segmenter on BSDS500 train: python -m bench.fit BSDS500_FOLDER"""

import argparse
import copy
import time
from pathlib import Path

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from bench.training_images import training_images
from ncutws import metrics
from ncutws._core.image import as_image
from ncutws._core.threads import parallel_map, serial_blas
from ncutws.methods.default.combiner import KINDS, TABLE, Combiner, save_table
from ncutws.methods.default.cues import cue_rows
from ncutws.methods.default.features import extract_features
from ncutws.methods.default.stages import REGIONS_LEFT, Stages

UNITS = 24
BORDERS_PER_IMAGE = 800
STEPS, BATCH, RATE, DECAY, JITTER = 5000, 512, 6e-3, 0.4, 0.12


class Example:
    """A training image on its way through the stages."""

    def __init__(self, image, truths, extract=extract_features):
        _, basins, regions = extract(as_image(image))
        self.stages = Stages(regions)
        self.overlaps = []
        for truth in truths:
            segments = int(truth.max()) + 1
            counts = np.bincount((basins.ravel() - 1) * segments + truth.ravel())
            found = np.flatnonzero(counts)
            self.overlaps.append((*np.divmod(found, segments), counts[found], segments))

    def fresh(self):
        """A copy to advance, while this one stays at the first stage."""
        twin = copy.copy(self)
        twin.stages = Stages(self.stages.regions)
        return twin

    def cues(self, without):
        table = self.stages.cues()
        for name, rows in cue_rows(self.stages.stage).items():
            table[rows] *= name not in without
        return table

    def targets(self):
        """For each border, the share of people who put its two sides in different segments."""
        regions, apart = self.stages.regions, []
        for basins, segments, counts, width in self.overlaps:
            cells = self.stages.groups[basins] * width + segments
            main = (
                np.bincount(cells, counts, len(regions) * width).reshape(-1, width).argmax(axis=1)
            )
            apart.append(main[regions.edges[:, 0]] != main[regions.edges[:, 1]])
        return np.mean(apart, axis=0, dtype=np.float32)

    def sample(self, seed, without):
        cues, lengths = self.cues(without), self.stages.regions.lengths
        chosen = np.random.default_rng(seed).permutation(len(lengths))[:BORDERS_PER_IMAGE]
        weights = lengths[chosen] * (len(lengths) / len(chosen))
        return cues.T[chosen], self.targets()[chosen], weights


def train(cues, targets, weights, rng, units=UNITS, steps=STEPS, decay=DECAY):
    """Adam with weight decay on the cross-entropy, with borders drawn by their length."""
    centre = cues[::5].mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = cues[::5].std(axis=0, dtype=np.float64).astype(np.float32)
    scale = np.where(spread > 0, 1 / (spread + 1e-3), 0).astype(np.float32)
    count = cues.shape[1]
    combiner = Combiner(
        rng.standard_normal((units, count), np.float32) / count**0.5,
        np.zeros((units, 1), np.float32),
        rng.standard_normal(units, np.float32) / units**0.5,
        np.zeros(1, np.float32),
    )
    moments = [np.zeros((2, *array.shape), np.float32) for array in combiner]
    weights = weights.astype(np.float64)
    batches = rng.choice(len(cues), (steps, BATCH), p=weights / weights.sum())
    jitter = JITTER * rng.standard_normal((17 * BATCH, count), np.float32)
    for step, batch in enumerate(batches):
        inputs = (cues.take(batch, axis=0) - centre) * scale
        inputs += jitter[rng.integers(16 * BATCH) :][:BATCH]
        hidden = np.maximum(combiner.hidden @ inputs.T + combiner.hidden_bias, 0)
        errors = (expit(combiner.output @ hidden + combiner.output_bias) - targets[batch]) / BATCH
        blame = np.outer(combiner.output, errors) * (hidden > 0)
        slopes = blame @ inputs, blame.sum(axis=1, keepdims=True), hidden @ errors, errors.sum()
        rate = RATE * min((step + 1) / 100, 1 - step / steps)
        decays = (decay, 0, decay, 0)
        for array, slope, (mean, square), shrinkage in zip(
            combiner, slopes, moments, decays, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            array -= rate * (mean / (np.sqrt(square) + 1e-8) + shrinkage * array)
    hidden = combiner.hidden * scale
    return combiner._replace(
        hidden=hidden, hidden_bias=combiner.hidden_bias - hidden @ centre[:, None]
    )


def fit(examples, without=()):
    """One combiner for each stage, trained on what the ones before it leave."""
    combiners = []
    for stage in tqdm(range(len(REGIONS_LEFT)), "Stages", disable=None):
        examples = [example for example in examples if not example.stages.finished]
        samples = parallel_map(lambda item: item[1].sample(item[0], without), enumerate(examples))
        columns = map(np.concatenate, zip(*samples, strict=True))
        combiners.append(train(*columns, np.random.default_rng(stage)))
        parallel_map(lambda each: each.stages.advance(combiners[-1](each.cues(without))), examples)
    return combiners


def read_examples(folder, variants, kind):
    images, truths = metrics.bsds500(folder, "train")
    makers = training_images(images, truths, variants, grey=kind == "grey")
    return parallel_map(lambda make: Example(*make()), makers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    parser.add_argument("--variants", type=int, default=5, help="copies of each training image")
    parser.add_argument("-o", "--output", type=Path, default=TABLE)
    arguments = parser.parse_args()
    start = time.perf_counter()
    with serial_blas():
        folder, variants = arguments.bsds500, arguments.variants
        table = {kind: fit(read_examples(folder, variants, kind)) for kind in KINDS}
    save_table(table, arguments.output)
    size = arguments.output.stat().st_size
    print(f"Wrote {arguments.output}, {size:,} bytes, in {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
