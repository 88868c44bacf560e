"""Measure the daily job on the web corpus as a Delta table, and print that table of docs/performance.md.

usage: table.py FOLDER
"""

import shutil
import sys
from pathlib import Path

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from measure import Bench, header, measure, row

DAYS = 6


def write(table: Path, rows: pa.Table) -> None:
    """Append rows, in files of the size that the corpus has."""
    for start in range(0, len(rows), 8000):
        deltalake.write_deltalake(table, rows.slice(start, 8000), mode="append")


def days(bench: Bench, corpus: pa.Table, name: str, places: np.ndarray) -> None:
    """Each day brings a hundredth of the corpus that the index has not seen: the pages at some neighbouring places."""
    table, index, out = bench.folder / "table", bench.folder / "table-index", bench.folder / "night"
    for folder in table, index, out:
        shutil.rmtree(folder, ignore_errors=True)
    day_of = 1 + np.random.default_rng(1).permutation(100)[places * 100 // len(corpus)]
    day_of[day_of > DAYS] = 0
    header(name, "Rows read", "Removed", "Night CPU s", "`apply` CPU s", "Whole run CPU s", "Share")
    for day in range(DAYS + 1):
        write(table, corpus.filter(day_of == day))
        night = measure([bench.binary, "run", table, "--index", index, "--out", out, "--overwrite", "--json"])
        applied = measure([bench.binary, "apply", index, "--json"])
        whole = bench.once(bench.folder / "whole")
        share = f"{(night.cpu + applied.cpu) / whole.cpu:.0%}"
        row(day, night.summary["documents"], applied.summary["rows"], night.cpu, applied.cpu, whole.cpu, share)


def main() -> None:
    bench = Bench(Path(sys.argv[1]))
    corpus = ds.dataset(bench.web()).to_table()
    shutil.rmtree(bench.folder / "whole", ignore_errors=True)
    write(bench.folder / "whole", corpus)
    by_url = pc.rank(corpus["url"], tiebreaker="first").to_numpy().astype(int) - 1
    days(bench, corpus, "One part of a site", by_url)
    days(bench, corpus, "Pages from all sites", np.arange(len(corpus)))  # the corpus is in a random order


if __name__ == "__main__":
    main()
