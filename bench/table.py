"""Measure the daily job on the web corpus as a Delta table, and print that table of docs/performance.md.

usage: table.py FOLDER
"""

import shutil
import sys
from pathlib import Path

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
from measure import Bench, header, measure, row

DAYS = 5


def write(table: Path, rows: pa.Table, vectors: bool) -> None:
    """Append rows, in files of the size that the corpus has."""
    settings = None if table.exists() or not vectors else {"delta.enableDeletionVectors": "true"}
    for start in range(0, len(rows), 8000):
        deltalake.write_deltalake(table, rows.slice(start, 8000), mode="append", configuration=settings)
        settings = None


def days(bench: Bench, corpus: pa.Table, order: str, vectors: bool) -> None:
    """Each day brings a hundredth of the corpus that the index has not seen: pages from all over, or neighbours."""
    whole, table, index = bench.folder / "whole", bench.folder / "table", bench.folder / "table-index"
    for folder in whole, table, index, bench.folder / "night":
        shutil.rmtree(folder, ignore_errors=True)
    write(whole, corpus, vectors)
    random = np.random.default_rng(1)
    day_of = 1 + random.permutation(100)[np.arange(len(corpus)) * 100 // len(corpus)]
    if order == "scattered":
        random.shuffle(day_of)
    day_of[day_of > DAYS] = 0
    title = f"Day, {order}, with{'' if vectors else 'out'} vectors"
    header(title, "Rows read", "Removed", "Night CPU s", "`apply` CPU s", "Whole run", "Share")
    for day in range(DAYS + 1):
        write(table, corpus.filter(day_of == day), vectors)
        night = measure(
            [bench.binary, "run", table, "--index", index, "--out", bench.folder / "night", "--overwrite", "--json"]
        )
        applied = measure([bench.binary, "apply", index, "--json"])
        full = bench.best(whole)
        share = f"{(night.cpu + applied.cpu) / full.cpu:.0%}"
        row(day, night.summary["documents"], applied.summary["rows"], night.cpu, applied.cpu, full.cpu, share)


def main() -> None:
    bench = Bench(Path(sys.argv[1]))
    corpus = ds.dataset(bench.web()).to_table()
    for order, vectors in ("scattered", False), ("scattered", True), ("neighbours", False):
        days(bench, corpus, order, vectors)


if __name__ == "__main__":
    main()
