"""Measure the speed targets of a release, each as a ratio of CPU times within this run.

usage: release.py FOLDER OLD_BINARY [TABLE...] [--rounds N]

FOLDER is as for job.py. The jobs of a table take turns, so that a slow spell of the machine strikes them all.
A time is the median of all rounds. A ratio is the median of those within each round, with their range.
Jobs have default flags unless a row names others. The table scale is long, and runs only if it is named.
"""

import argparse
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median

import pyarrow.dataset as ds
import pyarrow.parquet as pq
import shapes
from measure import SIMILAR, SMALL_MEMORY, Bench, header, row, scan

VERDICT = ["id", "cluster_id", "cluster_size", "keep", "duplicate_of", "similarity", "status"]
PLANTED = 2_000_000
Job = Callable[[], float]  # returns its CPU seconds


def job(bench: Bench, *arguments: object, binary: Path | None = None) -> Job:
    return lambda: bench.once(*arguments, binary=binary).cpu


def in_turns(bench: Bench, *jobs: Job) -> list[list[float]]:
    """Return the times of each job, with one for every round."""
    rounds = [[run() for run in jobs] for _ in range(bench.repeats)]
    return [list(times) for times in zip(*rounds, strict=True)]


def start_table() -> None:
    header("Job", "CPU s", "Beside", "CPU s", "Ratio")


def compare(name: str, times: list[float], other_name: str, other_times: list[float]) -> None:
    ratios = [a / b for a, b in zip(times, other_times, strict=True)]
    ratio = f"{median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})"
    row(name, median(times), other_name, median(other_times), ratio)


def verdicts(bench: Bench, old: Path) -> None:
    """Stop unless both binaries give the same verdicts under the rule that all releases share."""
    for corpus in bench.web(), bench.shape("lists", 10_000):
        results = []
        for binary in old, bench.binary:
            bench.once(corpus, *SIMILAR, binary=binary)
            results.append(ds.dataset(bench.out / "clusters").to_table(VERDICT))
        if not results[0].equals(results[1]):
            sys.exit(f"The verdicts differ for {corpus}.")
    print("\nUnder `--drop similar`, both binaries give the same verdicts on the web corpus and on `lists`.")


def tenfold(bench: Bench, shape: str, small: int, *flags: str) -> None:
    """Set a large job beside the mean of ten small ones. One short run could find a quiet moment that no long one can."""

    def run(count: int) -> float:
        cost = bench.once(bench.shape(shape, count), *flags)
        if shape in shapes.SHAPES and (cost.summary["clusters"], cost.summary["kept"]) != shapes.SHAPES[shape][1](count):
            sys.exit(f"The answer is wrong for {count} {shape}.")
        return cost.cpu

    few, many = in_turns(bench, lambda: mean(run(small) for _ in range(10)), partial(run, 10 * small))
    name = f"{10 * small:,} `{shape}`" + (f", `{' '.join(flags)}`" if flags else "")
    compare(name, many, f"{small:,}", few)


def growth(bench: Bench, _: Path) -> None:
    start_table()
    tenfold(bench, "lists", 10_000, *SIMILAR)
    tenfold(bench, "lists", 10_000)
    tenfold(bench, "stock", 10_000, *shapes.TEXTS["stock"][1], *SIMILAR)


def web(bench: Bench, old: Path) -> None:
    corpus = bench.web()
    scans, default, small, old_small = in_turns(
        bench,
        partial(scan, corpus),
        job(bench, corpus),
        job(bench, corpus, *SMALL_MEMORY),
        job(bench, corpus, *SMALL_MEMORY, binary=old),
    )
    start_table()
    compare("The web corpus", default, "A scan", scans)
    compare("The same, `--memory 256MiB`", small, "The old binary", old_small)


def inputs(bench: Bench, old: Path) -> None:
    start_table()
    for name, corpus in (
        ("The web corpus's HTML", bench.web("html")),
        ("2 million `planted`", bench.shape("planted", PLANTED)),
    ):
        before, now = in_turns(bench, job(bench, corpus, binary=old), job(bench, corpus))
        compare(f"{name}, by the old binary", before, "This one", now)


def two_nights(bench: Bench, whole: Path, first: Path, second: Path) -> list[list[float]]:
    """Return the times of a run, of a first night, and of the next night."""
    index = bench.folder / "index"

    def first_night() -> float:
        shutil.rmtree(index, ignore_errors=True)
        return bench.once(first, "--index", index, out=bench.folder / "first-night").cpu

    times = in_turns(bench, job(bench, whole), first_night, job(bench, second, "--index", index))
    shutil.rmtree(index)
    return times


def nights(bench: Bench, _: Path) -> None:
    start_table()
    planted = bench.shape("planted", PLANTED)
    run, first, second = two_nights(bench, planted, planted, bench.planted_night(PLANTED))
    compare("The first night of 2 million `planted`", first, "A run", run)
    compare("A night of 1% more", second, "A run", run)

    most, rest = bench.folder / "web-most.parquet", bench.folder / "web-rest.parquet"
    if not rest.exists():
        pages = ds.dataset(bench.web()).to_table()  # which are in a random order
        pq.write_table(pages.slice(len(pages) // 100), most, row_group_size=1000)
        pq.write_table(pages.slice(0, len(pages) // 100), rest)
    run, _first, second = two_nights(bench, bench.web(), most, rest)
    compare("A night of 1% of the web corpus, drawn at random", second, "A run", run)


def scale(bench: Bench, _: Path) -> None:
    start_table()
    tenfold(bench, "planted", PLANTED, *SMALL_MEMORY)


TABLES = {table.__name__: table for table in (verdicts, growth, web, inputs, nights, scale)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("old_binary", type=Path)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; all but scale by default")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"there is no table {', '.join(sorted(unknown))}")
    bench = Bench(args.folder, args.rounds)
    for name in args.tables or [name for name in TABLES if name != "scale"]:
        TABLES[name](bench, args.old_binary)


if __name__ == "__main__":
    main()
