"""Time spectral_embedding beside scikit-learn's ARPACK: python -m bench.eigensolver PHOTO"""

import argparse
import functools

import numpy as np
import scipy.sparse
from PIL import Image
from sklearn.manifold import spectral_embedding

import ncutws
from bench.harness import seconds
from ncutws.ncut.affinity import weigh


def graphs(photo, basins):
    """Affinities by the borders' strengths, and the paper's, on about so many basins."""
    image = np.asarray(photo)
    for _ in range(3):
        share = (basins / ncutws.rainfall(ncutws.gradient(image)).max()) ** 0.5
        shape = [int(side * share) for side in image.shape[:2]]
        tiled = np.pad(
            image,
            [(0, max(a - b, 0)) for a, b in zip(shape, image.shape, strict=False)] + [(0, 0)],
            "symmetric",
        )
        image = tiled[: shape[0], : shape[1]]
    relief = ncutws.gradient(image)
    graph = ncutws.region_graph(ncutws.rainfall(relief), image, relief=relief)
    paper = weigh(graph, None, None, 2)
    by_strength = np.exp(-graph.strengths / graph.strengths.mean()) + 1e-6
    for name, edges, weights in (
        ("strengths", graph.edges, by_strength),
        ("paper", paper.edges, paper.weights),
    ):
        half = scipy.sparse.csr_array((weights, edges.T), (graph.n_nodes,) * 2)
        yield name, half + half.T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("--basins", type=int, nargs="+", default=[10_000, 105_000, 1_000_000])
    arguments = parser.parse_args()
    for basins in arguments.basins:
        for name, matrix in graphs(Image.open(arguments.photo).convert("RGB"), basins):
            values, vectors = ncutws.spectral_embedding(matrix, 8)
            root = np.sqrt(matrix.sum(axis=1))[:, None]
            residual = np.linalg.norm(
                (1 - values) * root * vectors - matrix @ vectors / root, axis=0
            )
            time = seconds(functools.partial(ncutws.spectral_embedding, matrix, 8), 2)
            line = f"{name}, {len(root):,} nodes: {time:.3g} s, "
            line += f"λ up to {values[-1]:.1e}, residual {residual.max():.0e}"
            if name == "strengths" and basins < 300_000:  # ARPACK takes minutes on the others
                peer = functools.partial(
                    spectral_embedding, matrix, n_components=8, eigen_solver="arpack"
                )
                line += f"; ARPACK takes {seconds(peer, 2) / time:.1f} times as long"
            print(line, flush=True)


if __name__ == "__main__":
    main()
