"""BSDS500's images as other cameras might have taken them, and a few that no camera took."""

import functools
import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ncutws import metrics

DRAWINGS_PER_VARIANT = 16


def training_images(images, truths, variants, grey):
    """Functions that each return an image and its segmentations."""
    makers = [
        functools.partial(altered, images[name], truths[name], (index, variant), grey)
        for index, name in enumerate(images)
        for variant in range(variants)
    ]
    drawings = range(DRAWINGS_PER_VARIANT * variants)
    return makers + [functools.partial(drawn, seed, grey) for seed in drawings]


def jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=int(quality))
    return np.asarray(Image.open(file))


def noisy(values, sigma, rng):
    return np.clip(np.rint(values + rng.normal(0, sigma, values.shape)), 0, 255).astype(np.uint8)


def altered(image_path, truth_path, seed, grey):
    image, truths = Image.open(image_path), metrics.read_truth(truth_path)
    image = image.convert("L") if grey else image
    if seed[1] == 0:
        return np.asarray(image), truths
    rng = np.random.default_rng(seed)
    scale = rng.choice([1, 1, 1, 1, 1, 0.75, 1.15, 0.45]) * rng.uniform(0.9, 1.05)
    size = round(image.width * scale), round(image.height * scale)
    values = np.asarray(image.resize(size, Image.Resampling.LANCZOS)) / np.float32(255)
    truths = [np.asarray(Image.fromarray(t).resize(size, Image.Resampling.NEAREST)) for t in truths]
    values = 255 * values ** np.float32(rng.uniform(0.75, 1.3))
    if not grey:
        colour = values - (values @ np.array([0.299, 0.587, 0.114], np.float32))[..., None]
        values += np.float32(-0.97 if rng.random() < 0.05 else rng.uniform(-0.4, 0.3)) * colour
    pixels = noisy(values, rng.uniform(3, 14) * (rng.random() < 0.35), rng)
    if rng.random() < 0.35:
        pixels = jpeg(pixels, rng.integers(35, 80))
    step = rng.choice([1, -1])
    return pixels[:, ::step], [truth[:, ::step] for truth in truths]


def drawn(seed, grey):
    """Flat shapes, or none, under noise."""
    rng = np.random.default_rng([seed, 2**31])
    size = (rng.uniform(0.7, 1.3, 2) * rng.choice([70, 150, 280, 390, 390])).astype(int)
    canvas = Image.new("L", tuple(3 * size))
    shapes = rng.choice([0, 0, 0, 1, 2, 4, 8, 14])
    for label in range(1, shapes + 1):
        centre, reach = rng.uniform(0.1, 0.9, 2) * 3 * size, rng.uniform(0.15, 0.9, 2) * size
        angles = np.linspace(0, 2 * np.pi, rng.choice([3, 4, 6, 90, 90]), endpoint=False)
        angles += rng.uniform(0, 6)
        radii = 1 + rng.uniform(0, 0.25) * np.sin(rng.integers(1, 7) * angles)
        outline = centre + reach * (radii * [np.cos(angles), np.sin(angles)]).T
        ImageDraw.Draw(canvas).polygon(outline.ravel().tolist(), label)
    colours = rng.integers(25, 230, (shapes + 1, 3), np.uint8)
    if grey or rng.random() < 0.2:
        colours[:] = rng.permutation(np.linspace(40, 215, shapes + 1))[:, None]
    truth = np.asarray(canvas)
    picture = Image.fromarray(colours[truth]).reduce(3)
    values = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.8 * int(rng.random() < 0.3))))
    values = values[..., 0] if grey else values
    if shapes == 0 and rng.random() < 0.4:
        pixels = rng.integers(0, 256, values.shape, np.uint8)
    else:
        pixels = noisy(values, rng.choice([2, 5, 10, 20, 35] + [0] * bool(shapes)), rng)
    return pixels, [truth[1::3, 1::3]]
