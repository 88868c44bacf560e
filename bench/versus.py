"""Measure other tools beside batchdedup on the web corpus, and print the tables of docs/performance.md.

usage: versus.py FOLDER [jobs|sketchers]

It needs the packages of bench/requirements.txt. FOLDER is as for job.py.
"""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peers
import pyarrow as pa
import pyarrow.parquet as pq
import score
from measure import ROOT, SIMILAR, SMALL_MEMORY, Bench, Cost, header, measure, row

# Threads would add to the peers' CPU time.
os.environ.update(RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ.update(DO_NOT_TRACK="true")  # or Daft reports each use to its makers


def cut(bench: Bench) -> Path:
    """Return the web corpus, cut into words."""
    folder = bench.folder / "web-words"
    folder.mkdir(exist_ok=True)
    for path in bench.web().glob("*.parquet"):
        if not (folder / path.name).exists():
            table = pq.read_table(path)
            words = [score.words(text) for text in table["text"].to_pylist()]
            pq.write_table(pa.table({"url": table["url"], "text": words}), folder / path.name, row_group_size=1000)
    return folder


def jobs(bench: Bench) -> None:
    header("Tool", "CPU s", "Times ours", "Peak MiB", "False merges", "Lost", "Missed merges", "Duplicates left")
    ours, out = bench.best(bench.web(), *SMALL_MEMORY, *SIMILAR), bench.folder / "peer.parquet"

    def judge(name: str, cost: Cost, result: Path) -> None:
        f = score.score(str(cut(bench)), str(result), "url", "text", peers.THRESHOLD, peers.WIDTH, is_cut=True)
        faults = f["false_merges"], f["dropped_with_no_similar_kept"], f["missed_merges"], f["duplicates_left"]
        row(name, cost.cpu, cost.cpu / ours.cpu, round(cost.peak_mib), *faults)

    judge("batchdedup", ours, bench.out / "clusters")
    for peer in peers.PEERS:
        command = [sys.executable, ROOT / "bench/peers.py", peer, cut(bench) if peer in peers.CUT else bench.web(), out]
        costs = [measure(command)]
        while len(costs) < bench.repeats and costs[0].cpu < 5 * ours.cpu:  # noise matters in a close race
            costs.append(measure(command))
        judge(peer, min(costs, key=lambda cost: cost.cpu), out)


def sketchers(bench: Bench) -> None:
    """Time the call that sketches, and not the making of its arguments."""
    from FastSketchLSH import FastSimilaritySketch
    from rensa import RMinHash

    fast, size = FastSimilaritySketch(peers.SAMPLES), peers.SAMPLES
    seconds: Counter[str] = Counter()

    def timed(name: str, call: Callable[..., object], *arguments: Any, **options: Any) -> None:
        rounds = []
        for _ in range(bench.repeats):
            start = time.process_time_ns()
            call(*arguments, **options)
            rounds.append(time.process_time_ns() - start)
        seconds[name] += min(rounds)

    for sets, texts in zip(peers.shingled(cut(bench)), peers.batches(cut(bench)), strict=True):
        hashes = peers.hashed_shingles(texts)
        timed("rensa, from shingles", RMinHash.digest_matrix_from_token_byte_sets, sets, size, 42)
        timed("FastSketchLSH, from shingles", fast.batch, sets, num_threads=1)
        timed("rensa, from their hashes", RMinHash.digest_matrix_from_flat_token_hashes, *hashes, size, 42)
        timed("FastSketchLSH, from their hashes", fast.batch_csr, *hashes, prehashed=True, num_threads=1)
    os.chdir(ROOT)
    ours = json.loads(measure(["go", "run", "./bench/sketcher", size, bench.web()]).output)
    header("Sketcher", "CPU s")
    for name, nanoseconds in {
        "batchdedup, from raw text": ours["text"],
        "batchdedup, from words": ours["words"],
        **seconds,
    }.items():
        row(name, nanoseconds / 1e9)


if __name__ == "__main__":
    for table in jobs, sketchers:
        if table.__name__ in sys.argv[2:] or not sys.argv[2:]:
            table(Bench(Path(sys.argv[1])))
