"""Judge drops by what a person would call the same page, and print the tables of docs/copies.md.

usage: pages.py FOLDER

FOLDER is as for job.py. Each dropped page is set beside its keeper, and labelled by the names that its authors gave it.
"""

import html
import re
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from measure import ROOT, Bench, header, row

# No rule was chosen with these in view.
OTHER_MANUALS = [
    "qtbase5-doc-html",
    "python-scipy-doc",
    "libstdc++-11-doc",
    "libstdc++-12-doc",
    "octave-doc",
    "wx3.2-doc",
    "ghc-doc",
    "libglib2.0-doc",
    "scala-doc",
]
LABELS = ("identical", "same page", "other page", "unclear")
ROUNDS = 9


class Pages:
    """A corpus that corpus.py has built."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.titles: dict[str, str] = {}
        for batch in ds.dataset(folder / "html").to_batches(batch_size=500):
            heads = pc.utf8_slice_codeunits(batch["html"], 0, 6000)
            found = pc.extract_regex(heads, r"(?is)<title[^>]*>(?P<title>.*?)</title>").to_pylist()
            for url, head in zip(batch["url"].to_pylist(), found, strict=True):
                self.titles[url] = head["title"] if head else ""
        batches = ds.dataset(folder / "text").to_batches()
        self.texts = {page["url"]: hash(page["text"]) for batch in batches for page in batch.to_pylist()}

    def without_titles(self) -> Path:
        """Return the text of the pages, each without the title that it starts with."""
        out = self.folder / "untitled"
        if not out.exists():
            out.mkdir()
            for path in (self.folder / "text").glob("*.parquet"):
                pages = pq.read_table(path).to_pylist()
                for page in pages:
                    title = " ".join(html.unescape(self.titles[page["url"]]).split())
                    page["text"] = page["text"].removeprefix(title).lstrip()
                pq.write_table(pa.Table.from_pylist(pages), out / path.name, row_group_size=1000)
        return out

    def label(self, page: str, keeper: str) -> str:
        if self.texts[page] == self.texts[keeper]:
            return "identical"
        words = [re.findall(r"[^\W\d]+", self.titles[url].casefold()) for url in (page, keeper)]
        same_title = words[0] == words[1]
        same_name = page.split("/")[-1] == keeper.split("/")[-1]
        other_package = page.split("/")[2] != keeper.split("/")[2]
        if same_name and (same_title or other_package):
            return "same page"
        return "unclear" if same_name or same_title else "other page"

    def count(self, result: Path) -> list[int]:
        """Return how many of a result's drops have each label. If it names no keepers, each cluster keeps one page."""
        rows = ds.dataset(result).to_table().to_pylist()
        keepers = {page["cluster_id"]: page["id"] for page in rows if page["keep"]}
        dropped = (page for page in rows if not page["keep"])
        counts = Counter(self.label(page["id"], page.get("duplicate_of") or keepers[page["cluster_id"]]) for page in dropped)
        return [counts[label] for label in LABELS]


def drops(bench: Bench) -> None:
    manuals = bench.folder / "manuals"
    if not manuals.exists():
        subprocess.run([sys.executable, ROOT / "bench/corpus.py", manuals, *OTHER_MANUALS], check=True)
    web, others = Pages(bench.web().parent), Pages(manuals)
    header("Input", "`--drop`", *map(str.capitalize, LABELS))
    for name, pages, source in [
        ("The web corpus", web, bench.web()),
        ("Its HTML", web, bench.web("html")),
        ("Its text without titles", web, web.without_titles()),
        ("Other manuals", others, manuals / "text"),
        ("Those without titles", others, others.without_titles()),
    ]:
        for rule in "copies", "similar":
            bench.once(source, "--drop", rule)
            row(name, f"`{rule}`", *pages.count(bench.out / "clusters"))


def cost(bench: Bench) -> None:
    rounds = [(bench.once(bench.web()).cpu, bench.once(bench.web(), "--drop", "similar").cpu) for _ in range(ROUNDS)]
    ratios = sorted(copies / similar for copies, similar in rounds)
    print(f"\nThe default takes {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}) times the CPU.")


if __name__ == "__main__":
    for table in drops, cost:
        table(Bench(Path(sys.argv[1])))
