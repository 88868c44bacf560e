"""Measure run --vector beside other tools, and print the tables of docs/performance.md.

usage: vectors.py FOLDER [peers|thresholds|million]...

FOLDER keeps the corpora from one run to the next. This needs Debian's apt, and the packages of requirements.txt.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import vector_corpus
import vector_peers
from measure import ROOT, Bench, Cost, header, measure, row, scan

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # threads would add to the peers' CPU time

COLUMNS = "CPU s", "Peak MiB", "Dropped", "Wrong drops", "Duplicates left"


def corpus(bench: Bench, name: str, write: Callable[[Path], None]) -> Path:
    path = bench.folder / "vectors" / name
    if not path.exists():
        write(path)
    return path


def real(bench: Bench) -> Path:
    return corpus(bench, "real", vector_corpus.write_real)


def report(name: str, cost: Cost, inputs: Path, verdicts: Path, threshold: float) -> None:
    score = vector_corpus.score(inputs, verdicts, threshold)
    row(name, cost.cpu, round(cost.peak_mib), score.dropped, score.wrong, score.left)


def ours(bench: Bench, name: str, inputs: Path, threshold: float, *flags: str) -> Cost:
    cost = bench.best(inputs, "--vector", "embedding", "--threshold", threshold, *flags)
    report(name, cost, inputs, bench.out / "clusters", threshold)
    return cost


def peers(bench: Bench) -> None:
    inputs, verdicts = real(bench), bench.folder / "peer.parquet"
    header("Tool", *COLUMNS)
    ours(bench, "batchdedup", inputs, 0.9)
    for peer in vector_peers.PEERS:
        cost = measure([sys.executable, ROOT / "bench/vector_peers.py", peer, inputs, verdicts, 0.9])
        report(peer, cost, inputs, verdicts, 0.9)


def thresholds(bench: Bench) -> None:
    header("Job", *COLUMNS)
    for threshold in (0.8, 0.95):
        ours(bench, f"`--threshold {threshold}`", real(bench), threshold)
    wide = corpus(bench, "real-1024", lambda path: vector_corpus.write_projected(real(bench), 1024, path))
    ours(bench, "1,024 numbers in a vector", wide, 0.9)


def million(bench: Bench) -> None:
    inputs = corpus(bench, "grown", lambda path: vector_corpus.write_grown(real(bench), 1_000_000, path))
    header("Job", *COLUMNS)
    cost = ours(bench, "A million grown vectors", inputs, 0.9, "--memory", "512MiB")
    one_scan = min(scan(inputs, "embedding") for _ in range(bench.repeats))
    print(f"\nThat is {cost.cpu / one_scan:.1f} scans. It writes {cost.written / 1e9:.1f} GB.")


TABLES = {table.__name__: table for table in (peers, thresholds, million)}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    benchmark = Bench(Path(sys.argv[1]))
    for table in sys.argv[2:] or TABLES:
        TABLES[table](benchmark)
