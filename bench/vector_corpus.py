"""Build the corpora of vectors, and judge a result on one by the exact cosine.

The vector corpus is Debian's package descriptions, embedded by all-MiniLM-L6-v2. A grown corpus has any number of vectors
that lie as those do, and a tenth of them are planted near copies.
"""

import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

Vectors = np.ndarray[Any, Any]

MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENS = 64
PART_ROWS = 100_000
BLOCK = 2000
SLACK = 1e-5  # a cosine so near the threshold may count either way
MOST_FOR_ALL_PAIRS = 200_000


def descriptions() -> dict[str, str]:
    texts = {}
    with tempfile.TemporaryDirectory() as lists:
        options = [f"-oDir::State::Lists={lists}", f"-oDir::Cache={lists}", "-oAcquire::Languages=en"]
        subprocess.run(["apt-get", "update", "-qq", *options], check=True, stderr=subprocess.DEVNULL)
        for path in sorted(Path(lists).glob("*_Translation-en*")):
            listing = subprocess.check_output(["/usr/lib/apt/apt-helper", "cat-file", path]).decode(errors="replace")
            for entry in listing.strip().split("\n\n"):
                head, _, text = entry.partition("Description-en: ")
                texts[f"en/{head.split()[1]}"] = " ".join(text.replace("\n .\n", "\n").split())
    return texts


def embed(texts: list[str]) -> Vectors:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding()
    vectors = np.empty((len(texts), 384), np.float32)
    for batch in np.array_split(np.argsort([len(text) for text in texts]), len(texts) // 16 + 1):
        encoded = tokenizer.encode_batch([texts[number] for number in batch])
        ids, mask = np.array([text.ids for text in encoded]), np.array([text.attention_mask for text in encoded])
        states = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        vectors[batch] = (states * mask[..., None]).sum(axis=1)
    return unit(vectors)


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return scaled


def read(folder: Path) -> tuple[list[str], Vectors]:
    table = ds.dataset(folder).to_table(["id", "embedding"])
    values = table["embedding"].combine_chunks().flatten().to_numpy()
    return table["id"].to_pylist(), values.reshape(table.num_rows, -1)


def write(path: Path, vectors: Vectors, **columns: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    embedding = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])
    pq.write_table(pa.table({**columns, "embedding": embedding}), path, row_group_size=5000)


def write_real(out: Path) -> None:
    rows = sorted(descriptions().items())
    random.Random(1).shuffle(rows)
    texts = [text for _, text in rows]
    write(out / "part-000.parquet", embed(texts), id=[name for name, _ in rows], text=texts)


def write_projected(real: Path, dimension: int, out: Path) -> None:
    """Give the real vectors another dimension, by a random linear map."""
    ids, vectors = read(real)
    projection = np.random.default_rng(1).standard_normal((vectors.shape[1], dimension), np.float32)
    write(out / "part-000.parquet", unit(vectors @ projection), id=ids)


def write_grown(real: Path, count: int, out: Path) -> None:
    """Mix real vectors with noise of their own covariance. A row with the id N=M is at a cosine of 0.9 to 1 from M."""
    rng = np.random.default_rng(1)
    _, seeds = read(real)
    variances, axes = np.linalg.eigh(np.cov(seeds.T))
    spread = (axes * np.sqrt(variances.clip(0))).T.astype(np.float32)

    def noise(rows: int) -> Vectors:
        drawn: Vectors = rng.standard_normal((rows, len(spread)), np.float32) @ spread
        return drawn

    for first in range(0, count, PART_ROWS):
        rows = min(PART_ROWS, count - first)
        copies = rows // 10
        vectors = unit(seeds[rng.integers(len(seeds), size=rows)] + noise(rows))
        originals, away = vectors[:copies], noise(copies)
        away = unit(away - originals * (away * originals).sum(axis=1, keepdims=True))
        cosines = rng.uniform(0.9001, 1, (copies, 1))
        vectors[rows - copies :] = originals * cosines + away * np.sqrt(1 - cosines**2)
        ids = [str(first + row) for row in range(rows - copies)]
        ids += [f"{first + rows - copies + row}={first + row}" for row in range(copies)]
        write(out / f"part-{first // PART_ROWS:03}.parquet", vectors, id=ids)


@dataclass
class Score:
    dropped: int
    wrong: int  # drops whose keeper is not kept, or not similar
    left: int  # kept rows that are similar to an earlier kept one; in a large corpus, only the planted ones


def score(corpus: Path, result: Path, threshold: float) -> Score:
    ids, vectors = read(corpus)
    vectors = unit(vectors)
    number = {name: row for row, name in enumerate(ids)}
    verdicts = ds.dataset(result).to_table(["id", "keep", "duplicate_of"]).to_pylist()
    keep = np.zeros(len(ids), bool)
    keep[[number[row["id"]] for row in verdicts if row["keep"]]] = True
    drops = [(number[row["id"]], number[row["duplicate_of"]]) for row in verdicts if not row["keep"]]
    wrong = sum(not keep[keeper] or vectors[row] @ vectors[keeper] < threshold - SLACK for row, keeper in drops)
    if keep.sum() > MOST_FOR_ALL_PAIRS:
        planted = [(number[name], number[name.partition("=")[2]]) for name in ids if "=" in name]
        left = sum(keep[a] and keep[b] and vectors[a] @ vectors[b] >= threshold + SLACK for a, b in planted)
    else:
        kept, left = vectors[keep], 0
        for first in range(0, len(kept), BLOCK):
            similar = kept[first : first + BLOCK] @ kept[: first + BLOCK].T >= threshold + SLACK
            left += np.tril(similar, first - 1).any(axis=1).sum()
    return Score(len(drops), int(wrong), int(left))
