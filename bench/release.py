"""Run an earlier release and this checkout in turn, compare their verdicts, and print the ratios of their costs.

usage: release.py FOLDER OLD_BINARY [TABLE...] [--rounds N]

FOLDER is as for job.py. The two binaries take turns, so that a slow spell of the machine strikes both. Times are
the best of all rounds. A ratio with a range is the median of those within each round, which one lucky run cannot set.
Every job has --drop similar, the rule that all releases share.
"""

import argparse
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from unittest import mock

import pyarrow.dataset as ds
import shapes
from measure import SIMILAR, SMALL_MEMORY, Bench, Cost, header, row, scan

VERDICT = ["id", "cluster_id", "cluster_size", "keep", "duplicate_of", "similarity", "status"]


@dataclass
class Race:
    """The runs of one job by each binary."""

    old: list[Cost]
    new: list[Cost]

    def add(self, later: "Race") -> None:
        self.old += later.old
        self.new += later.new

    @property
    def speedup(self) -> str:
        return ratio(cpus(self.old), cpus(self.new))


def ratio(numerators: list[float], denominators: list[float]) -> str:
    """Return the median and the range of the ratios of two figures, given one of each for every round."""
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def cpus(costs: list[Cost]) -> list[float]:
    return [cost.cpu for cost in costs]


def walls(costs: list[Cost]) -> list[float]:
    return [cost.wall for cost in costs]


def cpu(costs: list[Cost]) -> float:
    return min(cpus(costs))


def wall(costs: list[Cost]) -> float:
    return min(walls(costs))


def peak(costs: list[Cost]) -> int:
    return round(max(cost.peak_mib for cost in costs))


class Racer:
    def __init__(self, bench: Bench, old_binary: Path) -> None:
        self.bench, self.old_binary = bench, old_binary
        self.index, self.old_out = bench.folder / "index", bench.folder / "old-out"

    def once(self, *arguments: object, binary: Path | None = None) -> Cost:
        shutil.rmtree(self.index, ignore_errors=True)
        return self.bench.once(*arguments, *SIMILAR, binary=binary)

    def race(self, *arguments: object) -> Race:
        """Run a job once with each binary, and stop if their verdicts differ."""
        old = self.once(*arguments, binary=self.old_binary)
        shutil.rmtree(self.old_out, ignore_errors=True)
        self.bench.out.rename(self.old_out)
        new = self.once(*arguments)
        before, after = (ds.dataset(out / "clusters").to_table(VERDICT) for out in (self.old_out, self.bench.out))
        if not before.equals(after):
            sys.exit(f"The verdicts differ for {arguments}.")
        return Race([old], [new])


def web(racer: Racer) -> None:
    """Go round the jobs and the scan, so that each has its turns at the same times as the others."""
    corpus = racer.bench.web()
    jobs: dict[str, tuple[list[object], dict[str, str]]] = {
        "No other flags": ([], {}),
        "`--workers 1`": (["--workers", 1], {}),
        "AVX2 alone": ([], {"GODEBUG": "cpu.avx512f=off"}),
        "`--memory 4GiB`": (["--memory", "4GiB"], {}),
        "`--memory 256MiB`": ([*SMALL_MEMORY], {}),
    }
    races, scans = {name: Race([], []) for name in jobs}, []
    for _ in range(racer.bench.repeats):
        scans.append(scan(corpus))
        for name, (flags, environment) in jobs.items():
            with mock.patch.dict(os.environ, environment):
                races[name].add(racer.race(corpus, *flags))
    header("Job", "CPU s", "CPU s before", "Times as fast", "Scans", "Peak MiB", "All written", "Scratch before")
    for name, race in races.items():
        text = race.new[0].summary["bytes"]
        sizes = (f"{size / text:.3f}" for size in (race.new[0].written, race.old[0].scratch))
        row(name, cpu(race.new), cpu(race.old), race.speedup, ratio(cpus(race.new), scans), peak(race.new), *sizes)
    print(f"\nA scan is {min(scans):.2f} s at best. Sizes are times the text.")
    one, two = (walls(races[name].new) for name in ("`--workers 1`", "No other flags"))
    print(f"All workers are {ratio(one, two)} times as fast as one.")


def paths(racer: Racer) -> None:
    corpus, planted = racer.bench.web(), racer.bench.shape("planted", 2_000_000)
    jobs: dict[str, list[object]] = {
        "`--features chars`": [corpus, "--features", "chars"],
        "`--features weighted`": [corpus, "--features", "weighted"],
        "`--boilerplate 0.01`": [corpus, "--boilerplate", 0.01],
        "2 million `planted`": [planted],
        "and their first night": [planted, "--index", racer.index],
    }
    races = {name: Race([], []) for name in jobs}
    for _ in range(racer.bench.repeats):
        for name, arguments in jobs.items():
            races[name].add(racer.race(*arguments))
    header("Job", "CPU s", "CPU s before", "Times as fast")
    for name, race in races.items():
        row(name, cpu(race.new), cpu(race.old), race.speedup)
    *_, plain, night = (cpus(race.new) for race in races.values())
    print(f"\nThe first night takes {ratio(night, plain)} times a plain run.")


def compressed(racer: Racer) -> None:
    path = racer.bench.web_lines(compressed=True)
    races = {workers: Race([], []) for workers in (1, 2)}
    for _ in range(racer.bench.repeats):
        for workers, race in races.items():
            race.add(racer.race(path, "--workers", workers))
    header("Workers", "CPU s", "Wall s", "Wall s before")
    for workers, race in races.items():
        row(workers, cpu(race.new), wall(race.new), wall(race.old))
    print(f"\nTwo workers are {ratio(walls(races[1].new), walls(races[2].new))} times as fast as one.")


def growth(racer: Racer, name: str, small: int, *flags: str, old_runs_large: bool = True) -> None:
    """Print the cost of so many documents, and of ten times as many.

    A round has ten small jobs and one large one. The best of ten short runs would find a quiet moment that no long one can.
    """
    folders = {count: racer.bench.shape(name, count) for count in (small, 10 * small)}
    rounds: dict[int, list[list[Cost]]] = {count: [] for count in folders}
    for _ in range(racer.bench.repeats):
        for count, folder in folders.items():
            rounds[count].append([racer.once(folder, *flags) for _ in range(10 * small // count)])
    best = {count: min(mean(cost.cpu for cost in costs) for costs in rounds[count]) for count in folders}
    for count, folder in folders.items():
        costs = [cost for costs in rounds[count] for cost in costs]
        summary = costs[0].summary
        if name in shapes.SHAPES and (summary["clusters"], summary["kept"]) != shapes.SHAPES[name][1](count):
            sys.exit(f"The answer is wrong for {count} {name}.")
        before = cpu(racer.race(folder, *flags).old) if count == small or old_runs_large else ""
        row(f"`{name}`", count, best[count], best[count] / best[small], peak(costs), before)


GROWTH = "Shape", "Documents", "CPU s", "Times the first", "Peak MiB", "CPU s before"


def forms(racer: Racer) -> None:
    header(*GROWTH)
    growth(racer, "slots", 20_000, *SMALL_MEMORY, old_runs_large=False)  # it takes over ten minutes
    for name, (_, flags) in shapes.TEXTS.items():
        growth(racer, name, 10_000, *flags)


def scale(racer: Racer) -> None:
    header(*GROWTH)
    growth(racer, "planted", 2_000_000, *SMALL_MEMORY)


TABLES = {table.__name__: table for table in (web, paths, compressed, forms, scale)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("old_binary", type=Path)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; all by default")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    racer = Racer(Bench(args.folder, args.rounds), args.old_binary)
    for name in args.tables or TABLES:
        TABLES[name](racer)
    print("\nWherever both binaries ran, all verdicts are the same.")


if __name__ == "__main__":
    main()
