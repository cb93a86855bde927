"""Redraw the manual's pictures, with the deep extra: python -m bench.pictures"""

import numpy as np
from PIL import Image, ImageDraw
from skimage import data

import ncutws
from bench.particles import touching_balls

HEIGHT, METHODS = 300, ("default", "deep")


def save(name, views):
    Image.fromarray(np.hstack(views)).save(f"docs/images/{name}.jpg", quality=88)


def main():
    columns = []
    for image in data.coffee(), data.rocket(), data.camera():
        labels = ncutws.segment(image)
        size = round(HEIGHT * image.shape[1] / image.shape[0]), HEIGHT
        views = ncutws.draw.outlines(image, labels), ncutws.draw.mean_colors(image, labels)
        columns.append(
            np.vstack([Image.fromarray(view).convert("RGB").resize(size) for view in views])
        )
    save("examples", columns)

    tissue = data.immunohistochemistry()[-HEIGHT:, :450]
    mask = touching_balls((HEIGHT, 340), (9, 27)) > 0
    nuclei = ncutws.draw.outlines(tissue, ncutws.segment_nuclei(tissue))
    save("objects", [tissue, nuclei, ncutws.draw.outlines(0.6 * mask, ncutws.split_objects(mask))])

    cup = data.coffee()
    save("deep", [ncutws.draw.outlines(cup, ncutws.segment(cup, method=m)) for m in METHODS])

    photo, box = Image.fromarray(data.coffee()), (10, 70, 395, 490)
    cup = Image.fromarray(ncutws.draw.cutout(photo, ncutws.cut_out(photo, box=box)))
    ImageDraw.Draw(photo).rectangle((box[1], box[0], box[3], box[2]), outline="yellow", width=2)
    save(
        "cutout",
        [photo, Image.alpha_composite(Image.new("RGBA", cup.size, "#9cf"), cup).convert("RGB")],
    )


if __name__ == "__main__":
    main()
