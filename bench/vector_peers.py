"""Run another way to find duplicates among vectors, and write its verdicts.

usage: vector_peers.py semhash|cells|all-pairs CORPUS OUT THRESHOLD

semhash is that library with its defaults. cells is the method of SemDeDup and NeMo Curator: k-means, and then all pairs
inside each cell. all-pairs is exact, and quadratic.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from vector_corpus import BLOCK, Vectors, read


def semhash(vectors: Vectors, threshold: float) -> dict[int, int]:
    from semhash import SemHash

    records = [str(number) for number in range(len(vectors))]
    result = SemHash.from_embeddings(vectors, records, model=None).self_deduplicate(threshold)
    return {int(drop.record): int(drop.duplicates[0][0]) for drop in result.filtered}


def all_pairs(vectors: Vectors, threshold: float) -> dict[int, int]:
    keepers: dict[int, int] = {}
    for first in range(0, len(vectors), BLOCK):
        similar = vectors[first : first + BLOCK] @ vectors[: first + BLOCK].T >= threshold
        for row, earlier in zip(*np.nonzero(similar), strict=True):
            if earlier < first + row and earlier not in keepers:
                keepers.setdefault(first + row, earlier)
    return keepers


def cells(vectors: Vectors, threshold: float) -> dict[int, int]:
    import faiss

    means = faiss.Kmeans(vectors.shape[1], int(len(vectors) ** 0.5), niter=10, spherical=True)
    means.train(vectors)
    cell = means.assign(vectors)[1]
    keepers: dict[int, int] = {}
    for number in range(means.k):
        members = np.flatnonzero(cell == number)
        keepers |= {members[row]: members[keeper] for row, keeper in all_pairs(vectors[members], threshold).items()}
    return keepers


PEERS = {"semhash": semhash, "cells": cells, "all-pairs": all_pairs}


def main(peer: str, corpus: str, out: str, threshold: str) -> None:
    ids, vectors = read(Path(corpus))
    keepers = PEERS[peer](vectors, float(threshold))
    duplicate_of = [ids[keepers[row]] if row in keepers else None for row in range(len(ids))]
    pq.write_table(pa.table({"id": ids, "keep": [name is None for name in duplicate_of], "duplicate_of": duplicate_of}), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
