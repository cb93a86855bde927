"""Refit the deep method on BSDS500 train: python -m bench.fit_deep BSDS500_FOLDER [--device cuda]

The backbone's tokens are kept in memory, which takes about 8 GB.
"""

import argparse
import functools
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm, trange

from bench import fit
from bench.training_images import altered, drawn
from ncutws import metrics
from ncutws._core.image import as_image
from ncutws._core.threads import serial_blas
from ncutws.features._intensity import standardize
from ncutws.methods.deep.cues import PATCH, as_rgb, extract_deep_features
from ncutws.methods.deep.head import Head
from ncutws.methods.deep.network import WEIGHTS, Network, checked_device, load_backbone
from ncutws.methods.default.combiner import KINDS, save_table

VARIANTS, GREY_VARIANTS, TURNED_VARIANTS = 16, range(4, 8), range(12, 16)
SIDE, BATCH, PEOPLE, PAIRS, RATE = 224, 16, 5, 800, 4e-3
STEPS, HALF_STEPS = 3000, 1300
TOKEN_STEP = 1 / 16  # they are kept as bytes


class View:
    """One variant of a training image, with its tokens."""

    def __init__(self, network, image, truths, variant):
        if variant in TURNED_VARIANTS:
            image, truths = np.rot90(image), [np.rot90(truth) for truth in truths]
        self.image, self.variant = np.ascontiguousarray(image), variant
        self.truths = np.array(truths, np.uint8)
        self.range = standardize(as_image(self.image))
        with torch.inference_mode():
            tokens = (
                network.tokens(network.tensor(as_rgb(self.range)))[0].permute(1, 2, 0).cpu().numpy()
            )
        self.tokens = np.rint(tokens / TOKEN_STEP).clip(-127, 127).astype(np.int8)

    def crop(self, rng):
        """The image, tokens and truths of a square. A small image is mirrored out to that size."""
        starts = [
            rng.integers(-3, max(side - SIDE // PATCH, 0) + 4) for side in self.tokens.shape[:2]
        ]
        top, left = np.clip(
            starts, 0, np.maximum(np.array(self.tokens.shape[:2]) - SIDE // PATCH, 0)
        )
        image, people = self.range, rng.permutation(len(self.truths))

        def square(values, unit):
            side = SIDE // PATCH * unit
            part = values[top * unit :, left * unit :][:side, :side]
            return np.pad(part, [(0, side - each) for each in part.shape[:2]] + [(0, 0)], "edge")

        rgb = (square(image.pixels, PATCH) - np.float32(image.low)) / (image.high - image.low or 1)
        truths = square(self.truths.transpose(1, 2, 0), PATCH)[..., np.resize(people, PEOPLE)]
        return np.broadcast_to(rgb.clip(0, 1), (SIDE, SIDE, 3)), square(self.tokens, 1), truths

    def example(self, network):
        def maps(rgb):
            with torch.inference_mode():
                tokens = network.tensor(self.tokens) * TOKEN_STEP
                return network.maps(network.tensor(rgb), tokens, rgb.shape[:2])

        extract = functools.partial(extract_deep_features, maps)
        return fit.Example(self.range, self.truths.astype(np.int32), extract)


def read_views(network, folder):
    images, truths = metrics.bsds500(folder, "train")
    makers = [
        (functools.partial(altered, images[name], truths[name], (index, variant)), variant)
        for index, name in enumerate(images)
        for variant in range(VARIANTS)
    ]
    makers += [(functools.partial(drawn, seed), seed % 8) for seed in range(128)]
    return [
        View(network, *make(variant in GREY_VARIANTS), variant)
        for make, variant in tqdm(makers, "Tokens", disable=None)
    ]


def loss_of(edges, embedding, truths):
    """The share of people with a border at each pixel; and who part two pixels, near or far."""
    borders = torch.zeros_like(truths, dtype=torch.bool)
    for axis in 2, 3:
        differs = truths.diff(dim=axis) != 0
        for start in 0, 1:
            borders.narrow(axis, start, SIDE - 1).logical_or_(differs)
    shares, weight = borders.sum(1, keepdim=True) / PEOPLE, edges.new_tensor(3)
    first = torch.rand(len(edges), 1, PAIRS, 2, device=edges.device) * 2 - 1
    reach = torch.exp(torch.rand_like(first[..., :1]) * 3.2) * (8 / SIDE)
    second = first + reach * torch.randn_like(first)
    (near, own), (far, other) = (
        [
            functional.grid_sample(values.float(), at, mode, "reflection", False)
            for values, mode in ((embedding, "bilinear"), (truths, "nearest"))
        ]
        for at in (first, second)
    )
    logits = 2 * ((near - far).square().sum(1) + 1e-4).sqrt() - 4
    return functional.binary_cross_entropy_with_logits(
        edges, shares, pos_weight=weight
    ) + 0.4 * functional.binary_cross_entropy_with_logits(logits, (own != other).float().mean(1))


def train_head(views, steps, device):
    torch.manual_seed(0)
    head, rng = Head().to(device, memory_format=torch.channels_last), np.random.default_rng(0)
    optimizer = torch.optim.AdamW(head.parameters(), RATE, (0.9, 0.98), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 50, 1 - step / steps)
    )
    for _ in trange(steps, desc="Head", disable=None):
        crops = (views[index].crop(rng) for index in rng.integers(len(views), size=BATCH))
        image, tokens, truths = (
            torch.from_numpy(np.array(part)).to(device).permute(0, 3, 1, 2)
            for part in zip(*crops, strict=True)
        )
        with torch.autocast(device.type, torch.bfloat16):
            edges, embedding = head(image.float(), tokens.bfloat16() * TOKEN_STEP)
        loss_of(edges.float(), embedding, truths).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return head.half().float().eval()


def train_combiners(views, networks):
    """`networks` has one for each view."""
    table = {}
    for kind, variants in zip(KINDS, (range(4), GREY_VARIANTS), strict=True):
        examples = [
            view.example(network)
            for view, network in zip(views, networks, strict=True)
            if view.variant in variants
        ]
        with serial_blas():
            table[kind] = fit.fit(examples)
    return table


def save(head, table, folder):
    arrays = {name: values.cpu().numpy() for name, values in head.state_dict().items()}
    halved = {name: a.astype(np.float16) if a.ndim else a for name, a in arrays.items()}
    np.savez_compressed(folder / WEIGHTS.name, **halved)
    save_table(table, folder / "combiners.npz")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    parser.add_argument("--device", type=checked_device, default="cpu")
    parser.add_argument("--model", help="a folder with the backbone's files")
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS.parent, help="a folder")
    arguments = parser.parse_args()
    device = arguments.device
    views = read_views(
        Network(load_backbone(arguments.model, device), Head(), device), arguments.bsds500
    )
    # The combiners must learn how far to trust a head on images that it has not seen.
    halves = [index // VARIANTS % 2 for index in range(len(views))]
    strangers = []
    for half in 0, 1:
        others = [view for view, own in zip(views, halves, strict=True) if own != half]
        strangers.append(Network(None, train_head(others, HALF_STEPS, device), device))
    table = train_combiners(views, [strangers[half] for half in halves])
    save(train_head(views, STEPS, device), table, arguments.output)


if __name__ == "__main__":
    main()
