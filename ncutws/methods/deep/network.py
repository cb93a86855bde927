"""Loading the backbone and the head, and running them."""

import functools
import math
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ncutws._core.threads import worker_count
from ncutws.methods.deep.cues import PATCH
from ncutws.methods.deep.head import CELL, Head

REPOSITORY, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILES = ["config.json", "model.safetensors"]
WEIGHTS = Path(__file__).with_name("head.npz")

_LAYERS, _SKETCH = (3, 6, 9, 12), 64
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # as the backbone was trained
_ZOOM = 1.2  # smaller patches place edges better: 0.008 in ODS, for half as much time again
_MOST_TOKENS = 2000  # attention costs their square, so the backbone sees a larger image shrunk
_loading = threading.Lock()


class Network:
    def __init__(self, backbone: Any, head: Head, device: torch.device) -> None:
        self.backbone, self.head, self.device = backbone, head, device

    def __call__(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of an (H, W, 3) image in [0, 1]: (H, W, 1 + EMBEDDING) maps, and each patch's sketch."""
        threads = torch.get_num_threads()
        torch.set_num_threads(worker_count())
        try:
            with torch.inference_mode():
                size = [PATCH * max(round(_ZOOM * side / PATCH), 1) for side in rgb.shape[:2]]
                image = functional.interpolate(self.tensor(rgb), size, mode="bicubic").clamp(0, 1)
                return self.maps(image, self.tokens(image), rgb.shape[:2])
        finally:
            torch.set_num_threads(threads)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device)[None].permute(0, 3, 1, 2)

    def tokens(self, image: Tensor) -> Tensor:
        """(1, channels, rows, columns), over the image grown to whole patches."""
        image = _padded(image, PATCH)
        grid = [side // PATCH for side in image.shape[2:]]
        if (excess := math.prod(grid) / _MOST_TOKENS) > 1:
            grid = [min(max(int(side / math.sqrt(excess)), 1), _MOST_TOKENS) for side in grid]
            size = [PATCH * side for side in grid]
            image = functional.interpolate(image, size, mode="bilinear", antialias=True)
        mean, spread = (image.new_tensor(each).view(3, 1, 1) for each in (_MEAN, _SPREAD))
        found = self.backbone(
            ((image - mean) / spread).to(self.backbone.dtype), output_hidden_states=True
        )
        layers = (found.hidden_states[layer][0, -math.prod(grid) :].float() for layer in _LAYERS)
        tokens = torch.cat([functional.layer_norm(each, each.shape[1:]) for each in layers], 1)
        return tokens.view(1, *grid, -1).permute(0, 3, 1, 2)

    def maps(
        self, image: Tensor, tokens: Tensor, size: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `__call__` gives, for the image scaled to a `size`."""
        height, width = image.shape[2:]
        tokens = _resized(tokens, (height, width), PATCH)
        edges, embedding = self.head(_padded(image, CELL), _padded(tokens, CELL // PATCH))
        parts = edges[..., :height, :width], embedding[..., : -(-height // 4), : -(-width // 4)]
        maps = torch.cat([_resized(part, size)[0].permute(1, 2, 0) for part in parts], 2)
        # Sums of channels keep the distances between tokens, roughly, in far fewer numbers.
        last = tokens[:, tokens.shape[1] // 2 :]
        sketches = (last - last.mean((2, 3), keepdim=True)).unflatten(1, (-1, _SKETCH)).sum(1)
        sketches = _resized(sketches, size, PATCH, "nearest-exact")[0].permute(1, 2, 0)
        return maps.cpu().numpy(), sketches.cpu().numpy()


def _resized(
    values: Tensor, size: tuple[int, ...], cell: int = 1, mode: str = "bilinear"
) -> Tensor:
    """To one value for each `cell` by `cell` pixels of an image of that size."""
    grid = [-(-side // cell) for side in size]
    return (
        values
        if list(values.shape[2:]) == grid
        else functional.interpolate(values, grid, mode=mode)
    )


def _padded(values: Tensor, multiple: int) -> Tensor:
    below, beside = (-side % multiple for side in values.shape[2:])
    padded = functional.pad(values, (0, beside, 0, below), "replicate")
    return padded.contiguous(memory_format=torch.channels_last)


def load_network(model: Any, device: Any) -> Network:
    """`model` is a folder with the backbone's files, or None for the hub's."""
    with _loading:
        return _load_network(None if model is None else os.fspath(model), str(device or "cpu"))


@functools.lru_cache(4)
def _load_network(folder: str | None, name: str) -> Network:
    device, head = checked_device(name), Head()
    with np.load(WEIGHTS) as arrays:
        head.load_state_dict({key: torch.from_numpy(arrays[key]) for key in arrays})
    head = head.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return Network(load_backbone(folder, device), head, device)


def checked_device(name: str) -> torch.device:
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from None


def load_backbone(folder: str | None, device: torch.device) -> Any:
    from safetensors import SafetensorError
    from transformers import Dinov2Model
    from transformers.utils import logging

    advice = (
        f"put {' and '.join(FILES)} of {REPOSITORY} in a folder, and name it with model= or --model"
    )
    path, shows_bars = (
        Path(folder or _download(advice)).expanduser(),
        logging.is_progress_bar_enabled(),
    )
    if not all((path / name).is_file() for name in FILES):
        raise ValueError(f"{path} does not hold the model: {advice}")
    logging.disable_progress_bar()  # reading takes a moment, and the command may be quiet
    try:
        loaded: Any = Dinov2Model.from_pretrained(
            path, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise ValueError(f"{path} holds a damaged model: {advice}") from error
    finally:
        if shows_bars:
            logging.enable_progress_bar()
    backbone, found = loaded
    if found["missing_keys"] or backbone.config.hidden_size != 384:
        raise ValueError(f"{path} holds another model: {advice}")
    # Half the time, where the processor has the instructions; the scores stay the same.
    is_quick = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return backbone.eval().to(device, torch.bfloat16 if is_quick else torch.float32)


def _download(advice: str) -> str:
    """The hub's own bar shows the progress. Files that are already there need no network."""
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(REPOSITORY, name, revision=REVISION) for name in FILES]
    except Exception as error:  # the hub passes on whatever its HTTP client raises
        raise OSError(f"cannot download the model ({type(error).__name__}): {advice}") from error
    return os.path.dirname(paths[0])
