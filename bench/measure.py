"""What the benchmarks share: the corpora, the built program, and how a run is measured."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import shapes

ROOT = Path(__file__).resolve().parent.parent
SMALL_MEMORY = ("--memory", "256MiB")
SIMILAR = ("--drop", "similar")  # what other tools and earlier releases do


@dataclass
class Cost:
    """The cost of one command, with the processes that it waited for."""

    cpu: float  # user and system seconds
    wall: float
    peak_mib: float  # resident size of the largest process
    written: int  # bytes, to any file, as the kernel counts them
    output: str

    @property
    def summary(self) -> Any:
        return json.loads(self.output)

    @property
    def scratch(self) -> int:
        """Every byte that the job's stages wrote."""
        return sum(stage["bytes_written"] for stage in self.summary["stages"])


def measure(command: Sequence[object]) -> Cost:
    """Run a command under GNU time: a direct child's peak memory would count this process's too."""
    timed = ["time", "--format=%U %S %M %O", *map(str, command)]
    start = time.perf_counter()
    done = subprocess.run(timed, capture_output=True, text=True, check=False)
    wall = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{' '.join(timed)} failed:\n{done.stderr[-2000:]}")
    user, system, peak, sectors = map(float, done.stderr.splitlines()[-1].split())
    return Cost(user + system, wall, peak / 1024, int(sectors) * 512, done.stdout)


def scan(corpus: Path, column: str = "text") -> float:
    """Return the CPU seconds that single-threaded pyarrow takes to read one column."""
    start = time.process_time()
    for path in sorted(corpus.glob("*.parquet")):
        for _ in pq.ParquetFile(path).iter_batches(1000, columns=[column], use_threads=False):
            pass
    return time.process_time() - start


class Bench:
    """A folder that keeps corpora from one benchmark to the next, and a fresh build of the program."""

    def __init__(self, folder: Path, repeats: int = 3) -> None:
        self.folder, self.repeats = folder.resolve(), repeats
        self.binary, self.out = self.folder / "batchdedup", self.folder / "out"
        self.folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["go", "build", "-o", self.binary, "./cmd/batchdedup"], cwd=ROOT, check=True)

    def web(self, kind: str = "text") -> Path:
        if not (self.folder / "web" / kind).exists():
            subprocess.run([sys.executable, ROOT / "bench/corpus.py", self.folder / "web"], check=True)
        return self.folder / "web" / kind

    def web_lines(self, compressed: bool = False) -> Path:
        """Return the web corpus as one file of JSON Lines."""
        path = self.folder / ("web.jsonl.gz" if compressed else "web.jsonl")
        if not path.exists():
            with gzip.open(path, "wb", compresslevel=6) if compressed else open(path, "wb") as file:
                for batch in ds.dataset(self.web()).to_batches():
                    file.writelines(json.dumps(page, ensure_ascii=False).encode() + b"\n" for page in batch.to_pylist())
        return path

    def shape(self, name: str, documents: int) -> Path:
        path = self.folder / f"{name}-{documents}"
        if not path.exists():
            (shapes.write_texts if name in shapes.TEXTS else shapes.write)(name, documents, path)
        return path

    def planted_night(self, documents: int) -> Path:
        """Return a hundredth more of `planted`. A tenth of those are edits from all over, and the rest are new."""
        path = self.folder / f"planted-{documents}-night.parquet"
        if not path.exists():
            earlier = ds.dataset(self.shape("planted", documents)).take(np.arange(0, documents, 1000))["text"].to_pylist()
            texts = [text[:-8] + "changed" for text in earlier]
            texts += [words.tobytes().decode() for words in shapes.random_words(2**40, documents // 100 - len(texts), 40)]
            pq.write_table(pa.table({"id": np.arange(len(texts)) + documents, "text": texts}), path)
        return path

    def once(self, *arguments: object, job: str = "run", binary: Path | None = None, out: Path | None = None) -> Cost:
        """Run a job, by default into self.out."""
        out = out or self.out
        shutil.rmtree(out, ignore_errors=True)
        os.sync()
        return measure([binary or self.binary, job, *arguments, "--out", out, "--json"])

    def best(self, *arguments: object, job: str = "run") -> Cost:
        return min((self.once(*arguments, job=job) for _ in range(self.repeats)), key=lambda cost: cost.cpu)


def row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    texts = (
        f"{cell:,.2f}" if isinstance(cell, float) else f"{cell:,}" if type(cell) is int else str(cell) for cell in cells
    )
    print("|", " | ".join(texts), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))
