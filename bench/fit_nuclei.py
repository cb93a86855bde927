"""Refit the networks of segment_nuclei: python -m bench.fit_nuclei NUCLEI_FOLDER

The folder holds fluorescence/train and stained/train, each with images and labels.
"""

import argparse
import collections
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import trange

from bench.nuclei_crops import Source, example
from bench.nuclei_data import read_set

WEIGHTS = Path(__file__).parents[1] / "ncutws/objects/networks.npz"
WIDTHS, BATCH = (16, 32, 48, 64), 12


class Layer(nn.Module):
    """A convolution, whose weights are a matrix for Muon's sake, and a batch norm."""

    def __init__(self, inputs, outputs, side=3, stride=1):
        super().__init__()
        self.side, self.stride, self.norm = side, stride, nn.BatchNorm2d(outputs)
        self.weight = nn.Parameter(
            torch.randn(outputs, side * side * inputs) / (side * inputs**0.5)
        )

    def taps(self):
        return self.weight.view(len(self.weight), self.side, self.side, -1)

    def forward(self, values):
        taps = self.taps().permute(0, 3, 1, 2)
        if self.side == 2 and values.shape[2] % 2:  # crops are square
            values = functional.pad(values, (0, 1, 0, 1))
        return self.norm(functional.conv2d(values, taps, None, self.stride, (self.side - 1) // 2))

    def folded(self):
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return self.taps().permute(
            1, 2, 3, 0
        ) * gain, self.norm.bias - gain * self.norm.running_mean


class Network(nn.Module):
    """As `ncutws.objects.network` runs it."""

    def __init__(self, planes):
        super().__init__()
        layers = {"down0": Layer(planes, WIDTHS[0], 4, 2), "out": Layer(WIDTHS[0], 16, 1)}
        for level, width in enumerate(WIDTHS):
            layers[f"first{level}"] = Layer(width, width)
            if level:
                layers[f"down{level}"] = Layer(WIDTHS[level - 1], width, 2, 2)
                layers[f"up{level}"] = Layer(width, WIDTHS[level - 1], 1)
            layers[f"second{level}"] = Layer(width, width)
        self.layers = nn.ModuleDict(layers)

    def forward(self, values, level=0):
        layers = self.layers
        values = layers[f"first{level}"](layers[f"down{level}"](values).relu()).relu()
        if level + 1 < len(WIDTHS):
            coarse = layers[f"up{level + 1}"](self(values, level + 1))
            values = (
                values
                + functional.interpolate(coarse, scale_factor=2)[
                    ..., : values.shape[2], : values.shape[3]
                ]
            )
        values = layers[f"second{level}"](values).relu()
        return values if level else functional.pixel_shuffle(layers["out"](values)[:, :12], 2)


def loss_of(outputs, targets, is_usual):
    (logit, depth, size), (mask, true_depth, true_size) = outputs.unbind(1), targets.unbind(1)
    share = torch.where(is_usual, 1.0, 0.25)[:, None, None]
    # Small nuclei count as much as large ones in the score, and crops with few as much as any.
    emphasis = (0.5 + mask * (4 - true_size).exp2().clamp(0.5, 2)) * share
    emphasis = emphasis / (mask.mean((1, 2), keepdim=True) + 0.1).sqrt()
    outline = functional.binary_cross_entropy_with_logits(4 * logit, mask, reduction="none")
    depths = functional.smooth_l1_loss(depth, true_depth, beta=0.15, reduction="none") * (
        mask + 0.1
    )
    sizes = (4 + size - true_size).abs() * mask / (mask.mean((1, 2), keepdim=True) + 0.02)
    return (
        (emphasis * (outline + 3 * depths)).mean() + 0.04 * sizes.mean() + 1e-3 * size.abs().mean()
    )


def train(network, pairs, stained, steps, rate):
    sources, rng = [Source(*pair, stained) for pair in pairs], np.random.default_rng(0)
    # Images of one shape come from one experiment, and the rare experiments should count too.
    alike = collections.Counter(image.shape for image, _ in pairs)
    chances = np.array([alike[image.shape] ** -0.3 for image, _ in pairs])
    matrices, rest = ([p for p in network.parameters() if p.ndim == n] for n in (2, 1))
    optimizers = (
        torch.optim.Muon(matrices, rate, weight_decay=0.02),
        torch.optim.Adam(rest, rate / 3),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 100, 1 - step / steps)
        )
        for each in optimizers
    ]
    for _ in trange(steps, disable=None):
        batch = zip(
            *(example(sources, chances / chances.sum(), rng) for _ in range(BATCH)), strict=True
        )
        planes, targets, is_usual = (torch.from_numpy(np.array(part)) for part in batch)
        side = rng.choice([128, 128, 114, 118, 122, 124])  # an image need not end on a whole cell
        planes, targets = planes[..., :side, :side], targets[..., :side, :side]
        planes = planes.float().clamp(-0.5, 2).contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(planes)
        loss_of(outputs.float(), targets, is_usual).backward()
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()


def exported(network, kind):
    return {
        f"{kind}.{name}.{part}": array.detach().numpy().astype(np.float16)
        for name, layer in network.layers.items()
        for part, array in zip(("taps", "bias"), layer.folded(), strict=True)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nuclei", type=Path)
    parser.add_argument("--steps", type=int, default=60_000)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    first, second = Network(1), Network(3)
    train(first, read_set(arguments.nuclei / "fluorescence/train"), False, arguments.steps, 0.01)
    # There are few stained images, so their network starts from the other.
    state = first.state_dict()
    state["layers.down0.weight"] = state["layers.down0.weight"].repeat_interleave(3, 1) / 3
    second.load_state_dict(state)
    train(second, read_set(arguments.nuclei / "stained/train"), True, arguments.steps // 4, 0.005)
    np.savez_compressed(
        arguments.output, **exported(first, "fluorescent"), **exported(second, "stained")
    )


if __name__ == "__main__":
    main()
