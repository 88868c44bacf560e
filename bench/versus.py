"""Measure other tools beside batchdedup on the web corpus, and print the tables of docs/performance.md.

usage: versus.py FOLDER [jobs|sketchers] [--peers NAME...] [--old BINARY] [--rounds N]

It needs the packages of bench/requirements.txt. FOLDER is as for job.py.
"""

import argparse
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import peers
import pyarrow as pa
import pyarrow.parquet as pq
import score
from measure import ROOT, SIMILAR, SMALL_MEMORY, Bench, Cost, header, measure, row
from pages import LABELS, Pages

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


def jobs(bench: Bench, names: list[str], old: Path | None) -> None:
    """The tools take turns, as noise matters in a close race. One that is far slower than ours runs only once."""
    runs: dict[str, tuple[Callable[[], Cost], Path]] = {}

    def add_ours(name: str, *flags: str, binary: Path | None = None) -> None:
        out = bench.folder / f"versus-{len(runs)}"
        runs[name] = partial(bench.once, bench.web(), *SMALL_MEMORY, *flags, binary=binary, out=out), out / "clusters"

    add_ours("batchdedup")
    add_ours("batchdedup, `--drop similar`", *SIMILAR)
    if old:
        add_ours("The old binary", binary=old)
    for peer in names:
        corpus, out = cut(bench) if peer in peers.CUT else bench.web(), bench.folder / f"versus-{peer}.parquet"
        runs[peer] = partial(measure, [sys.executable, ROOT / "bench/peers.py", peer, corpus, out]), out
    costs: dict[str, list[Cost]] = {name: [] for name in runs}
    for _ in range(bench.repeats):
        for name, (run, _result) in runs.items():
            if not costs[name] or costs[name][0].cpu < 5 * costs["batchdedup"][0].cpu:
                costs[name].append(run())

    pages, ours = Pages(bench.web().parent), median(cost.cpu for cost in costs["batchdedup"])
    faults = {
        "False merges": "false_merges",
        "Lost": "dropped_with_no_similar_kept",
        "Missed merges": "missed_merges",
        "Duplicates left": "duplicates_left",
    }
    header("Tool", "CPU s", "Times ours", "Peak MiB", "Other pages dropped", *faults)
    for name, (_run, result) in runs.items():
        found = score.score(str(cut(bench)), str(result), "url", "text", peers.THRESHOLD, peers.WIDTH, is_cut=True)
        cpu, peak = median(cost.cpu for cost in costs[name]), max(cost.peak_mib for cost in costs[name])
        other_pages = pages.count(result)[LABELS.index("other page")]
        row(name, cpu, cpu / ours, round(peak), other_pages, *(found[fault] for fault in faults.values()))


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("table", nargs="?", choices=["jobs", "sketchers"], help="both by default")
    parser.add_argument("--peers", nargs="*", choices=peers.PEERS, default=list(peers.PEERS), help="all by default")
    parser.add_argument("--old", type=Path, help="an earlier release, to run beside them")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    bench = Bench(args.folder, args.rounds)
    if args.table != "sketchers":
        jobs(bench, args.peers, args.old)
    if args.table != "jobs":
        sketchers(bench)


if __name__ == "__main__":
    main()
