"""Redraw the README's picture: python -m bench.pictures"""

import numpy as np
from PIL import Image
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


if __name__ == "__main__":
    main()
