"""Measure spans, leaks and clean against their targets, and print a table for docs/performance.md.

usage: passages.py FOLDER OLD_BINARY QUESTIONS [spans] [leaks] [clean] [--rounds N]

FOLDER is as for job.py. OLD_BINARY is that of commit 8a477f7, and QUESTIONS is the test split of GSM8K. A job and its
yardstick take turns, so that a slow spell of the machine strikes both. Each figure is the median of the rounds.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapes
from measure import SMALL_MEMORY, Bench, Cost, header, measure, row, scan

ITEMS, ITEM_WORDS = 1_000_000, 30


def race(bench: Bench, name: str, job: Callable[[], Cost], unit: str, yardstick: Callable[[], float]) -> None:
    rounds = [(yardstick(), job()) for _ in range(bench.repeats)]
    costs = [cost for _, cost in rounds]
    row(
        name,
        median(cost.cpu for cost in costs),
        f"{unit}, {median(seconds for seconds, _ in rounds):.2f} s",
        median(cost.cpu / seconds for seconds, cost in rounds),
        round(max(cost.peak_mib for cost in costs)),
        costs[0].scratch / costs[0].summary["bytes"],
    )


def spans(bench: Bench) -> None:
    web = bench.web()
    race(bench, "`spans` in 256 MiB", lambda: bench.once(web, *SMALL_MEMORY, job="spans"), "A scan", lambda: scan(web))


def million_items(bench: Bench) -> Path:
    """Return a reference of made-up items, and 100 passages of the web corpus."""
    path = bench.folder / "million-items.parquet"
    if not path.exists():
        pages = pq.read_table(bench.web(), columns=["text"])["text"][::500].to_pylist()
        texts = [" ".join(page.split()[100:][:ITEM_WORDS]) for page in pages if len(page.split()) > 130][:100]
        texts += [text.tobytes().decode() for text in shapes.random_words(3, ITEMS - len(texts), ITEM_WORDS)]
        pq.write_table(pa.table({"id": np.arange(len(texts)), "text": texts}), path, row_group_size=shapes.BLOCK)
    return path


def leaks(bench: Bench) -> None:
    web, items = bench.web(), million_items(bench)
    race(
        bench,
        "`leaks` with a million items, in 256 MiB",
        lambda: bench.once(web, "--reference", items, *SMALL_MEMORY, job="leaks"),
        "A `run`",
        lambda: bench.once(web, *SMALL_MEMORY).cpu,
    )


def five_commands(bench: Bench, old_binary: Path, questions: Path) -> float:
    """Return the CPU seconds of the recipe that clean replaces."""
    folder = bench.folder / "recipe"
    commands: list[list[object]] = [
        ["run", bench.web(), "--out", folder / "pages"],
        ["spans", folder / "pages", "--out", folder / "spans"],
        ["filter", folder / "spans", "--out", folder / "cut"],
        ["leaks", folder / "cut", "--reference", questions, "--out", folder / "leaks"],
        ["filter", folder / "leaks", "--out", folder / "clean"],
    ]
    shutil.rmtree(folder, ignore_errors=True)
    return sum(measure([old_binary, *command]).cpu for command in commands)


def clean(bench: Bench, old_binary: Path, questions: Path) -> None:
    race(
        bench,
        "`clean` with GSM8K as the reference",
        lambda: bench.once(bench.web(), "--reference", questions, job="clean"),
        "The five commands of 8a477f7",
        lambda: five_commands(bench, old_binary, questions),
    )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in "folder", "old_binary", "questions":
        parser.add_argument(name, type=Path)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    bench = Bench(args.folder, args.rounds)
    jobs: dict[str, Callable[[], None]] = {
        "spans": lambda: spans(bench),
        "leaks": lambda: leaks(bench),
        "clean": lambda: clean(bench, args.old_binary, args.questions),
    }
    header("Job", "CPU s", "Yardstick", "Times the yardstick", "Peak MiB", "Scratch, times the text")
    for job in args.jobs or jobs:
        jobs[job]()


if __name__ == "__main__":
    main()
