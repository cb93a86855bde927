"""The fitted head: from an image and the backbone's tokens to edges and an embedding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL = 56  # pixels along a side of the least square that tokens and the head share
TOKEN_CHANNELS, EMBEDDING = 4 * 384, 12
_STEPS = (0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0)


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _resized(values: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(values, like.shape[2:], mode="bilinear")


def _contrasts(tokens: Tensor) -> Tensor:
    """How far each layer's token is from its neighbours', which says the same of any object."""
    layers = tokens.permute(0, 2, 3, 1).unflatten(3, (4, -1))[..., ::2].contiguous()
    gaps = []
    for down, across in _STEPS:
        rows, columns = (
            torch.arange(step, side + step, device=tokens.device).clamp(0, side - 1)
            for step, side in zip((down, across), layers.shape[1:], strict=False)
        )
        gaps.append(torch.linalg.vector_norm(layers - layers[:, rows][:, :, columns], dim=4))
    return torch.cat(gaps, 3).permute(0, 3, 1, 2)


class Head(nn.Module):
    """A U-shaped network on the image, which the tokens join at an eighth of its size."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Sequential(_layer(TOKEN_CHANNELS, 64, 1), nn.Dropout2d(0.15))
        self.contrasts = nn.Sequential(
            nn.BatchNorm2d(4 * len(_STEPS)), _layer(4 * len(_STEPS), 32, 1)
        )
        self.patches = _layer(96, 96)
        self.quarters = nn.Sequential(_layer(96, 4 * 48, 1), nn.PixelShuffle(2))
        self.down = nn.ModuleList(
            nn.Sequential(_layer(inputs, width, side, 2), _layer(width, width))
            for inputs, width, side in ((3, 16, 4), (16, 32, 2), (32, 48, 2))
        )
        self.middle = nn.Sequential(_layer(96, 64), _layer(64, 64))
        self.narrow = nn.ModuleList([_layer(64, 32, 1), _layer(32, 16, 1)])
        self.up = nn.ModuleList(
            [nn.Sequential(_layer(32, 32), _layer(32, 32)), nn.Sequential(_layer(16, 16))]
        )
        self.edges = nn.Sequential(nn.Conv2d(16, 4, 1), nn.PixelShuffle(2))
        self.embedding = nn.Conv2d(32, EMBEDDING, 1)

    def forward(self, image: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Edge logits at the image's size, and the embedding at a quarter of it."""
        levels = [4 * image - 2]
        for layers in self.down:
            levels.append(layers(levels[-1]))
        parts = (
            self.tokens(functional.dropout2d(tokens, 0.35, self.training)),
            self.contrasts(_contrasts(tokens)),
        )
        seen = _resized(self.quarters(self.patches(torch.cat(parts, 1))), levels[3])
        values = self.middle(torch.cat([levels[3], seen], 1))
        quarter = self.up[0](levels[2] + _resized(self.narrow[0](values), levels[2]))
        half = self.up[1](levels[1] + _resized(self.narrow[1](quarter), levels[1]))
        return self.edges(half), self.embedding(quarter)
