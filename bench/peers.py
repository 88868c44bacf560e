"""Run a whole job with another tool, and write id, cluster_id and keep for score.py.

usage: peers.py PEER CORPUS OUT

The peers named in CUT expect text that score.words has already cut, which spares them that work.
"""

import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

WIDTH, THRESHOLD, SAMPLES, BANDS = 5, 0.8, 128, 16
Integers = NDArray[Any]


def batches(corpus: Path) -> Iterator[Any]:
    for path in sorted(corpus.glob("*.parquet")):
        for batch in pq.ParquetFile(path).iter_batches(100, columns=["text"], use_threads=False):
            yield batch["text"]


def shingles(text: bytes) -> list[bytes]:
    words = text.split()
    return list(map(b" ".join, zip(*(words[i:] for i in range(WIDTH)), strict=False))) or [text]


def shingled(corpus: Path) -> Iterator[list[list[bytes]]]:
    return ([shingles(text) for text in texts.cast(pa.binary()).to_pylist()] for texts in batches(corpus))


# ASCII letters and digits in lower case, other ASCII as 0, and the bytes of all other characters as they are.
FOLD = bytes(byte if byte > 127 else ord(chr(byte).lower()) * chr(byte).isalnum() for byte in range(256))
MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
ODD = np.uint64(0x9E3779B97F4A7C15)


def hashed_shingles(texts: Any) -> tuple[Integers, Integers]:
    """Hash a batch's shingles with no Python object for each; return them, and where each text's start.

    It knows ASCII alone, and tells words apart by their length and first 8 bytes. The last shingles of
    a text run on into the next. All that loses some accuracy, and makes it as fast as NumPy allows.
    """
    offsets = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)
    text = b"".join([b"\0", texts.buffers()[2][offsets[0] : offsets[-1]], bytes(8)]).translate(FOLD)
    letters = np.frombuffer(text, np.uint8) != 0
    letters[offsets - offsets[0]] = False
    edges = np.flatnonzero(letters[1:] != letters[:-1])
    starts, sizes = edges[0::2], edges[1::2] - edges[0::2]
    words = np.ndarray(len(text) - 8, np.uint64, text, 1, (1,))[starts] & MASKS.take(sizes, mode="clip")
    words += sizes.view(np.uint64)
    words *= ODD
    words ^= words >> np.uint64(29)
    hashes = words.copy()
    for i in range(1, WIDTH):
        hashes *= ODD
        hashes[:-i] += words[i:]
    return hashes, np.searchsorted(starts, offsets - offsets[0]).astype(np.uint64)


def components(signatures: Integers) -> Integers:
    """Join each document to the first of each of its buckets, if their signatures agree enough."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    count, edges = len(signatures), []
    factors = np.random.default_rng(0).integers(0, 2**63, SAMPLES // BANDS, np.uint64) | np.uint64(1)
    for band in np.hsplit(signatures, BANDS):
        _, first, bucket = np.unique(band @ factors, return_index=True, return_inverse=True)
        later = np.flatnonzero(first[bucket] != np.arange(count))
        edges.append(later * count + first[bucket[later]])
    a, b = np.divmod(np.unique(np.concatenate(edges)), count)
    alike = (signatures[a] == signatures[b]).mean(axis=1) >= THRESHOLD
    graph = coo_matrix((np.ones(alike.sum(), bool), (a[alike], b[alike])), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def fastsketch(corpus: Path) -> Integers:
    from FastSketchLSH import FastSimilaritySketch

    sketcher = FastSimilaritySketch(SAMPLES)
    parts = [sketcher.batch_csr(*hashed_shingles(texts), prehashed=True, num_threads=1) for texts in batches(corpus)]
    return components(np.concatenate(parts, dtype=np.uint32, casting="unsafe"))


def rensa(corpus: Path) -> Integers:
    from rensa import RMinHash

    matrices = (RMinHash.digest_matrix_from_token_byte_sets(sets, SAMPLES, 42) for sets in shingled(corpus))
    return components(np.concatenate([np.array(matrix.to_rows(), np.uint32) for matrix in matrices]))


def daft(corpus: Path) -> Integers:
    import daft as engine

    engine.set_runner_native(num_threads=1)
    text = engine.col("text").fill_null("")
    signature = engine.functions.minhash(text, num_hashes=SAMPLES, ngram_size=WIDTH, hash_function="xxhash")
    parts = []
    for path in sorted(corpus.glob("*.parquet")):
        column = engine.read_parquet(str(path)).select(signature.alias("signature")).to_arrow()["signature"]
        parts.append(column.combine_chunks().flatten().to_numpy().reshape(-1, SAMPLES))
    return components(np.concatenate(parts))


def datasketch(corpus: Path) -> Integers:
    import xxhash
    from datasketch import MinHash

    sets = (one for many in shingled(corpus) for one in many)
    sketches = MinHash.generator(sets, num_perm=SAMPLES, hashfunc=xxhash.xxh32_intdigest)
    return components(np.array([sketch.hashvalues for sketch in sketches], np.uint32))


def datatrove(corpus: Path) -> Integers:
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import ParquetReader
    from datatrove.utils.text import TextNormConfig
    from datatrove.utils.word_tokenizers import WordTokenizer

    class Spaces(WordTokenizer):  # type: ignore[misc]
        word_tokenize = sent_tokenize = span_tokenize = staticmethod(str.split)

    files, config = sorted(corpus.glob("*.parquet")), minhash.MinhashConfig(norm_config=TextNormConfig(*[False] * 5))
    with tempfile.TemporaryDirectory() as work:
        signing = [ParquetReader(str(corpus), id_key="url"), minhash.MinhashDedupSignature(f"{work}/s", config, Spaces())]
        bucketing = [minhash.MinhashDedupBuckets(f"{work}/s", f"{work}/b", config=config)]
        clustering = [minhash.MinhashDedupCluster(f"{work}/b", f"{work}/c", config, save_cluster_id=True)]
        for steps, tasks in (signing, len(files)), (bucketing, config.num_buckets), (clustering, 1):
            LocalPipelineExecutor(steps, tasks=tasks, workers=1, logging_dir=tempfile.mkdtemp(dir=work)).run()
        clusters: list[int] = []
        for number, file in enumerate(files):
            path, at = Path(f"{work}/c/{number:06}.clusters"), -1
            found = dict(struct.iter_unpack("<II", path.read_bytes() if path.exists() else b""))
            for text in pq.read_table(file, columns=["text"])["text"].to_pylist():
                at += bool(text)  # it numbers only the rows that have text
                clusters.append(found.get(at if text else None, -1 - len(clusters)))
    return np.array(clusters)


PEERS: dict[str, Callable[[Path], Integers]] = {
    peer.__name__: peer for peer in (fastsketch, rensa, daft, datasketch, datatrove)
}
CUT = {"rensa", "daft", "datasketch", "datatrove"}


def main(peer: str, corpus: Path, out: str) -> None:
    clusters = PEERS[peer](corpus)
    keep = np.zeros(len(clusters), bool)
    keep[np.unique(clusters, return_index=True)[1]] = True
    ids = pq.read_table(sorted(corpus.glob("*.parquet")), columns=["url"], use_threads=False)["url"]
    pq.write_table(pa.table({"id": ids, "cluster_id": clusters, "keep": keep}), out)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
