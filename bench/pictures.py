"""Redraw the README's pictures: python -m bench.pictures"""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

import ncutws

HEIGHT = 300


def main():
    columns = []
    for image in data.coffee(), data.rocket(), data.camera():
        labels = ncutws.segment(image)
        size = round(HEIGHT * image.shape[1] / image.shape[0]), HEIGHT
        views = ncutws.draw.outlines(image, labels), ncutws.draw.mean_colors(image, labels)
        columns.append(
            np.vstack([Image.fromarray(view).convert("RGB").resize(size) for view in views])
        )
    Image.fromarray(np.hstack(columns)).save("docs/images/examples.jpg", quality=88)

    tissue = data.immunohistochemistry()[:HEIGHT, 62:]
    coins = data.coins()[:HEIGHT]
    pressed = np.maximum(coins, np.roll(coins, (6, 38), (0, 1)))
    mask = ndimage.binary_fill_holes(ndimage.binary_closing(pressed > 125, iterations=2))
    mask = ndimage.binary_opening(mask, iterations=4)
    views = [np.asarray(tissue), ncutws.draw.outlines(tissue, ncutws.segment_nuclei(tissue))]
    views.append(ncutws.draw.outlines(pressed, ncutws.split_objects(mask)))
    Image.fromarray(np.hstack(views)).save("docs/images/objects.jpg", quality=88)


if __name__ == "__main__":
    main()
