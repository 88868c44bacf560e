"""Measure `moves`: how often it is right, and how its cost grows.

usage: moves.py DIR [SITE...]

DIR keeps the corpora, as for job.py. A SITE is a folder with old.jsonl.gz, new.jsonl.gz and truth.tsv
(old_url, new_url, kind), which holds the redirects that the site's own maintainers wrote.
"""

import csv
import gzip
import hashlib
import html
import itertools
import json
import random
import re
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from measure import Bench, Cost, header, measure, row

# Two releases of one manual, from the web corpus.
RELEASES = [
    ("linux-doc-6.1", "linux-doc-6.12"),
    ("llvm-14-doc", "llvm-16-doc"),
    ("libboost1.74-doc", "libboost1.81-doc"),
]
EVIDENCE = {"text": ["url", "title", "text"], "titles": ["url", "title"], "URLs": ["url"]}
# The titles of a family of products.
VARIANTS = [
    ["{} 100mg", "{} 200mg", "{} 400mg", "{} 800mg"],
    ["{} S", "{} M", "{} L", "{} XL", "{} XXL"],
    ["Men's {}", "Women's {}", "Kids' {}"],
    ["{} Red", "{} Blue", "{} Dark Blue", "{} Green"],
    ["{} 13", "{} 13 Pro", "{} 13 Pro Max", "{} 14", "{} 14 Pro"],
    ["{} BP-4471", "{} BP-4417", "{} BP-4477"],
]

Page = dict[str, str]


def run(bench: Bench, old: Path, new: Path, *flags: str) -> Cost:
    shutil.rmtree(bench.out, ignore_errors=True)
    return measure([bench.binary, "moves", "--old", old, "--new", new, "--out", bench.out, "--json", *flags])


def answers(bench: Bench) -> dict[str, dict[str, str]]:
    return {answer["old_url"]: answer for answer in ds.dataset(bench.out / "moves").to_table().to_pylist()}


def accuracy(bench: Bench, targets: dict[str, str]) -> list[object]:
    """Return the pages with a known target, and the last result's precision, recall and right best guesses."""
    known = [answer for url, answer in answers(bench).items() if url in targets]
    right = [answer["verdict"] for answer in known if answer["new_url"] == targets[answer["old_url"]]]
    hits, calls = right.count("moved"), sum(answer["verdict"] == "moved" for answer in known)
    return [len(targets), *(f"{n:.3f}" for n in (hits / max(calls, 1), hits / len(targets), len(right) / len(targets)))]


def mistaken(bench: Bench, deleted: set[str]) -> str:
    count = sum(url in deleted and answer["verdict"] == "moved" for url, answer in answers(bench).items())
    return f"{count} of {len(deleted)}"


def hide(bench: Bench, package: str, tenths: range = range(10)) -> tuple[Path, dict[str, str]]:
    """Write some tenths of a package's pages under meaningless URLs. Return the file, and each path's URL."""
    root = bench.web("html").parent / "packages" / package
    urls, pages = {}, []
    for page in sorted(root.rglob("*.html")):
        path = "/".join(page.relative_to(root).parts[4:])  # below usr/share/doc/NAME
        if not page.is_symlink() and int(digest(path), 16) % 10 in tenths:
            urls[path] = "https://site.example/" + digest(package + path)
            pages.append({"url": urls[path], "html": page.read_text(errors="replace")})
    file = bench.folder / f"{package}-{len(tenths)}.parquet"
    pq.write_table(pa.Table.from_pylist(pages), file, row_group_size=200, write_batch_size=1, use_dictionary=False)
    return file, urls


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def reduce_to(bench: Bench, crawl: Path, columns: list[str]) -> Path:
    """Write a crawl again with only some of its columns."""
    file = bench.folder / f"{crawl.name}-{len(columns)}.jsonl"
    with gzip.open(crawl) as lines:
        pages = [json.loads(line) for line in lines]
    file.write_text("".join(json.dumps({name: page[name] for name in columns}) + "\n" for page in pages))
    return file


def write_site(folder: Path, old: list[Page], new: list[Page], targets: dict[str, str]) -> Path:
    """Write a SITE. The targets have each vanished URL, with nothing for one that has no successor."""
    folder.mkdir(exist_ok=True)
    for name, pages in ("old", old), ("new", new):
        with gzip.open(folder / f"{name}.jsonl.gz", "wt", compresslevel=1) as file:
            file.writelines(json.dumps(page) + "\n" for page in pages)
    lines = [f"{url}\t{target}\t{'moved' if target else 'no_redirect'}\n" for url, target in targets.items()]
    (folder / "truth.tsv").write_text("old_url\tnew_url\tkind\n" + "".join(lines))
    return folder


def manual(package: Path) -> list[Page]:
    """Return the pages of a manual that Sphinx has built, with their sources for text."""
    root = next(package.glob("usr/share/doc/*/html"))
    pages = []
    for source in sorted((root / "_sources").rglob("*.rst.txt")):
        path = source.relative_to(root / "_sources").as_posix().removesuffix(".rst.txt") + ".html"
        if title := re.search("<title>(.*?)</title>", (root / path).read_text(), re.DOTALL):
            pages.append(
                {"url": f"https://kernel.example/{path}", "title": html.unescape(title[1]), "text": source.read_text()}
            )
    return pages


def linux(packages: Path, folder: Path) -> Path:
    """Write two releases of Linux's manual. A page has moved if it is now under arch/, or if most of its lines have."""
    old, new = (manual(packages / package) for package in RELEASES[0])
    was, now = ({page["url"]: set(page["text"].splitlines()) - {""} for page in pages} for pages in (old, new))
    added = sorted(now.keys() - was.keys())
    under_arch = {url.replace("/arch/", "/"): url for url in added if "/arch/" in url}
    targets = {}
    for url in sorted(was.keys() - now.keys()):
        shares = {other: len(was[url] & now[other]) / max(len(was[url]), len(now[other])) for other in added}
        best = max(added, key=shares.__getitem__)
        targets[url] = under_arch.get(url, best if shares[best] > 0.5 else "")
    return write_site(folder, old, new, targets)


def shop(folder: Path, seed: int = 1) -> Path:
    """Write a shop of 2,000 products in families that share a text. All move, but a tenth are discontinued."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 9))) for _ in range(5000)]
    template = " ".join(rng.choices(words, k=150))
    old: list[Page] = []
    new: list[Page] = []
    targets = {}
    while len(old) < 2000:
        family = " ".join(rng.choices(words, k=2)).title()
        description = " ".join(rng.choices(words, k=80))
        for variant in rng.choice(VARIANTS)[: 2000 - len(old)]:
            title = variant.format(family)
            name = "-".join(re.findall("[a-z0-9]+", title.lower().replace("'", "")))
            page = {"title": f"{title} | The Shop", "text": f"{title}. {description} {template}"}
            was, now = f"https://shop.example/p/{name}.html", f"https://shop.example/products/{name}/"
            old.append({"url": was, **page})
            targets[was] = now if rng.random() >= 0.1 else ""
            if targets[was]:
                new.append({"url": now, **page})
    return write_site(folder, old, new, targets)


def url_lists(bench: Bench, count: int) -> tuple[Path, Path]:
    """Write the URLs of a blog before and after all its posts have moved."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(3, 9))) for _ in range(50_000)]
    weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(words))))
    old, new = bench.folder / "old-urls.txt", bench.folder / "new-urls.txt"
    with old.open("w") as before, new.open("w") as after:
        for n in range(count):
            post = words[n % 200] + "/" + "-".join(rng.choices(words, cum_weights=weights, k=4))
            before.write(f"https://site.example/{2000 + n % 25}/{post}.html\n")
            after.write(f"https://site.example/blog/{post}/\n")
    return old, new


def main() -> None:
    bench = Bench(Path(sys.argv[1]))
    header("Site", "Moved pages", "Precision", "Recall", "Best guess right", "Deleted pages called moved")
    made = [linux(bench.web("html").parent / "packages", bench.folder / "linux"), shop(bench.folder / "shop")]
    for site in [*map(Path, sys.argv[2:]), *made]:
        with (site / "truth.tsv").open(encoding="utf-8") as file:
            truth = list(csv.DictReader(file, delimiter="\t"))
        targets = {line["old_url"]: line["new_url"] for line in truth if line["kind"] in ("moved", "into_existing")}
        deleted = {line["old_url"] for line in truth if line["kind"] == "no_redirect"}
        for evidence, columns in EVIDENCE.items():
            old, new = (reduce_to(bench, site / f"{side}.jsonl.gz", columns) for side in ("old", "new"))
            run(bench, old, new)
            row(f"{site.name}, {evidence}", *accuracy(bench, targets), mistaken(bench, deleted))
    for before, after in RELEASES:
        (old, was), (new, now), (thinned, left) = hide(bench, before), hide(bench, after), hide(bench, after, range(9))
        run(bench, old, new)
        cells = accuracy(bench, {url: now[path] for path, url in was.items() if path in now})
        run(bench, old, thinned)
        row(f"{before} to {after}", *cells, mistaken(bench, {was[path] for path in was.keys() & now.keys() - left.keys()}))

    header("Pages of linux-doc", "Flags", "CPU s", "Peak MiB")
    for tenths, memory in (1, "4GiB"), (10, "4GiB"), (10, "128MiB"):
        (old, was), (new, now) = (hide(bench, package, range(tenths)) for package in RELEASES[0])
        cost = min((run(bench, old, new, "--memory", memory) for _ in range(bench.repeats)), key=lambda cost: cost.cpu)
        row(len(was) + len(now), f"`--memory {memory}`", cost.cpu, round(cost.peak_mib))

    header("URLs a side", "Flags", "CPU s", "Peak MiB")
    for count in 100_000, 1_000_000:
        cost = run(bench, *url_lists(bench, count), "--memory", "1GiB")
        row(count, "`--memory 1GiB`", cost.cpu, round(cost.peak_mib))


if __name__ == "__main__":
    main()
