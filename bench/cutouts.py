"""Score and time cut_out beside GrabCut: python -m bench.cutouts FOLDER [--method deep]

The folder holds images/, labels/ (255 object, 128 not scored) and scribbles/ (1 and 2).
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import ncutws
from bench.harness import seconds
from bench.prompts import loose_box, next_click

MOST_CLICKS = 20


def read_cases(folder):
    for path in sorted((folder / "images").iterdir()):
        labels = np.asarray(Image.open(folder / "labels" / f"{path.stem}.png").convert("L"))
        scribbles = np.asarray(Image.open(folder / "scribbles" / f"{path.stem}.png"))
        prompts = {"scribbles": scribbles, "box": loose_box(labels == 255, 8)}
        yield path.stem, np.asarray(Image.open(path).convert("RGB")), labels, prompts


def overlap(found, labels):
    truth, found = labels == 255, found & (labels != 128)
    return (truth & found).sum() / (truth | found).sum()


def grabcut(image, scribbles=None, box=None):
    if box is None:
        state = np.uint8([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD])[scribbles]
    else:
        state = np.zeros(image.shape[:2], np.uint8)
        state[box[0] : box[2], box[1] : box[3]] = cv2.GC_PR_FGD
    cv2.grabCut(image, state, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return state & 1 > 0


def clicks_needed(image, tree, labels):
    points, found = [], np.zeros(labels.shape, bool)
    while overlap(found, labels) < 0.9 and len(points) < MOST_CLICKS:
        points.append(next_click(labels == 255, found, labels == 128))
        found = ncutws.cut_out(image, points=points, tree=tree)
    return len(points)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", default="default")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    rows, in_bsds = defaultdict(list), []
    for name, image, labels, prompts in read_cases(arguments.folder):
        in_bsds.append(name.isdigit())
        tree = ncutws.build_hierarchy(image, method=arguments.method)
        calls = {
            "ours": lambda image, **prompt: ncutws.cut_out(image, method=arguments.method, **prompt)
        }
        for who, call in (calls | ({} if arguments.no_peer else {"GrabCut": grabcut})).items():
            for kind, prompt in prompts.items():
                if len(in_bsds) == 1:
                    call(image, **{kind: prompt})
                start = time.perf_counter()
                found = call(image, **{kind: prompt})
                rows[f"{kind}, {who}: ms"].append(1000 * (time.perf_counter() - start))
                rows[f"{kind}, {who}: IoU"].append(overlap(found, labels))
        rows["clicks to an IoU of 0.9"].append(clicks_needed(image, tree, labels))
        again = seconds(lambda i=image, t=tree, p=prompts: ncutws.cut_out(i, tree=t, **p), 0.05)
        rows["a further prompt: ms"].append(1000 * again)
    print(f"{'':32}{'all':>9}{'BSDS500':>9}{'others':>9}")
    for name, values in rows.items():
        parts = values, np.compress(in_bsds, values), np.compress(~np.array(in_bsds), values)
        print(f"{name:32}" + "".join(f"{np.mean(part):9.3f}" for part in parts))


if __name__ == "__main__":
    main()
