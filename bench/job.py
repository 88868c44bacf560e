"""Measure the job, and print the tables of docs/performance.md.

usage: job.py FOLDER [TABLE...] [--shrink N] [--rounds N]

FOLDER keeps the corpora, about 25 GB in all, and needs as much again for scratch. --shrink divides
the sizes of the made-up corpora.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import score
import shapes
from measure import SIMILAR, SMALL_MEMORY, Bench, Cost, header, measure, row

Size = Callable[[int], int]


def report(bench: Bench, _: Size) -> None:
    bench.once(bench.web())
    costs = [measure([bench.binary, "report", bench.out, "--json"]) for _ in range(bench.repeats)]
    print(f"The report has {costs[0].summary['bytes'] // 1000} kB, and takes {min(cost.cpu for cost in costs):.2f} CPU s.")


def quality(bench: Bench, _: Size) -> None:
    header("Threshold", "Width", "True merges", "Missed", "Duplicates left", "False merges", "Lost", "Wrong keeper or score")
    for threshold, width in (0.8, 5), (0.6, 5), (0.9, 5), (0.8, 3), (0.7, 9):
        bench.once(bench.web(), "--threshold", threshold, "--width", width, *SIMILAR)
        f = score.score(str(bench.web()), str(bench.out / "clusters"), "url", "text", threshold, width)
        wrong = f["wrong_duplicate_of"] + f["wrong_similarity"]
        faults = f["missed_merges"], f["duplicates_left"], f["false_merges"], f["dropped_with_no_similar_kept"], wrong
        row(threshold, width, f["true_merges"], *faults)


def kinds(bench: Bench, size: Size) -> None:
    """Measure the inputs and the features that release.py does not."""
    web, eastern = bench.web(), bench.folder / "eastern.parquet"
    table = ds.dataset(web).to_table()
    pq.write_table(
        table.filter(pc.match_substring_regex(table["text"], r"[\p{Han}\p{Hiragana}]{8}")), eastern, row_group_size=1000
    )
    header("Input", "Text MB", "CPU s", "MB per CPU s", "Scratch bytes a document", "Predicted by `plan`")
    cases: list[tuple[str, list[object]]] = [
        ("The web corpus as JSON Lines", [bench.web_lines()]),
        ("in one gzip member", [bench.web_lines(compressed=True)]),
        ("its Chinese and Japanese pages", [eastern]),
        ("`--features chars`", [web, "--features", "chars"]),
        ("`--features weighted`", [web, "--features", "weighted"]),
        ("`--boilerplate 0.01`", [web, "--boilerplate", 0.01]),
        ("as raw HTML, `--preset altavista`", [bench.web("html"), "--preset", "altavista"]),
        ("`logs`", [bench.shape("logs", size(100_000)), *shapes.TEXTS["logs"][1]]),
    ]
    for name, arguments in cases:
        cost = bench.best(*arguments)
        predicted = measure([bench.binary, "plan", *arguments, "--json"]).summary["scratch_bytes"] / cost.scratch - 1
        megabytes, each = cost.summary["bytes"] / 1e6, cost.scratch // cost.summary["documents"]
        row(name, round(megabytes), cost.cpu, round(megabytes / cost.cpu), each, f"{predicted:+.0%}")


def growth(bench: Bench, cases: list[tuple[str, list[int]]], run: Callable[..., Cost], *flags: str) -> None:
    header("Shape", "Documents", "Clusters (exact)", "Kept (exact)", "CPU s", "Times the first", "Peak MiB")
    for name, counts in cases:
        first = 0.0
        for count in counts:
            cost, (clusters, kept) = run(bench.shape(name, count), *flags), shapes.SHAPES[name][1](count)
            first, s = first or cost.cpu, cost.summary
            found = f"{s['clusters']:,} ({clusters:,})", f"{s['kept']:,} ({kept:,})"
            row(f"`{name}`", count, *found, cost.cpu, cost.cpu / first, round(cost.peak_mib))


def hard(bench: Bench, size: Size) -> None:
    cases = [(name, [size(50_000), size(500_000)]) for name in ("copies", "variants", "template", "chain")]
    growth(bench, cases, bench.best, *SIMILAR)


def scale(bench: Bench, size: Size) -> None:
    growth(bench, [(name, [size(5_000_000)]) for name in ("variants", "chain")], bench.once, *SMALL_MEMORY, *SIMILAR)


def siblings(bench: Bench, size: Size) -> None:
    growth(bench, [("siblings", [size(20_000), size(200_000)])], bench.best, *SMALL_MEMORY)


def slots(bench: Bench, size: Size) -> None:
    growth(bench, [("slots", [size(20_000), size(200_000)])], bench.best, *SMALL_MEMORY, *SIMILAR)


def operations(bench: Bench, size: Size) -> None:
    """Measure what is done to an index between nights. The nights themselves are in release.py."""
    count, index, base = size(2_000_000), bench.folder / "index", bench.folder / "index-base"
    corpus, query = bench.shape("planted", count), bench.folder / "query.txt"
    query.write_text(ds.dataset(corpus).take([count - 1000])["text"][0].as_py())
    shutil.rmtree(base, ignore_errors=True)
    bench.once(corpus, "--index", base, *SMALL_MEMORY)

    def fresh_night() -> None:
        shutil.rmtree(index, ignore_errors=True)
        shutil.copytree(base, index, copy_function=lambda source, target: Path(target).hardlink_to(source))
        bench.once(bench.planted_night(count), "--index", index, *SMALL_MEMORY)

    def operate(*arguments: object) -> Cost:
        fresh_night()
        shutil.rmtree(bench.out)
        return measure([bench.binary, "index", *arguments, index, "--out", bench.out, "--json", *SMALL_MEMORY])

    header("Operation", "CPU s", "Peak MiB")
    for name, cost in ("A rollback", operate("rollback")), ("A rebuild", operate("rebuild", "--threshold", 0.9)):
        row(name, cost.cpu, round(cost.peak_mib))
    fresh_night()
    info: Any = measure([bench.binary, "index", "info", index, "--json"]).summary
    print(f"\nThe index takes {info['bytes'] // info['live']} bytes a document.")
    explanations = sorted(measure([bench.binary, "explain", index, count + 1, "--json"]).wall for _ in range(5))
    print(f"Explaining a dropped document takes {1000 * explanations[2]:.0f} ms (median).")
    for name in "jaccard", "containment":
        answers = [measure([bench.binary, "query", "--index", index, query, "--measure", name, "--json"]) for _ in range(5)]
        wall, found = sorted(cost.wall for cost in answers)[2], len(answers[0].summary["matches"])
        print(f"A query by {name} finds {found} in {1000 * wall:.0f} ms (median) and {answers[0].peak_mib:.0f} MiB.")


TABLES = {table.__name__: table for table in (report, quality, kinds, hard, scale, siblings, slots, operations)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; all by default")
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    bench = Bench(args.folder, args.rounds)
    for name in args.tables or TABLES:
        TABLES[name](bench, lambda count: max(count // args.shrink // shapes.BLOCK, 1) * shapes.BLOCK)


if __name__ == "__main__":
    main()
