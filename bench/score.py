"""Judge cluster assignments against exact Jaccard similarity, and print the figures as JSON.

usage: score.py CORPUS RESULT [--id url] [--text text] [--threshold 0.8] [--width 5]

CORPUS and RESULT are Parquet files or folders. RESULT has one row a document with id,
cluster_id and keep, and optionally duplicate_of and similarity. docs/performance.md explains the figures.
"""

import argparse
import json
import subprocess
import unicodedata
from pathlib import Path

import pyarrow.dataset as ds
import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(
    rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*"
    rf"|[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[[\p{{L}}\p{{N}}]--[{UNSPACED}]]\p{{M}}]*",
    regex.V1,
)
INVISIBLE = regex.compile("[\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff]")


def words(text: str | None) -> str:
    """Return the words of text as docs/matching.md defines them, separated by spaces."""
    if not text or text.isspace():
        return ""
    folded = unicodedata.normalize("NFKC", INVISIBLE.sub("", text)).casefold()
    return " ".join(WORD.findall(folded)) or "#" + text.encode().hex()


def score(
    corpus: str, result: str, id_column: str, text_column: str, threshold: float, width: int, is_cut: bool = False
) -> dict[str, int]:
    """Judge a result. If the corpus is cut, its texts are already what words returns, which saves most of the time."""
    source = ds.dataset(corpus)
    ids = source.to_table([id_column])[id_column].to_pylist()
    line = {value: number for number, value in enumerate(ids)}
    table = ds.dataset(result).to_table()
    rows = {row["id"]: row for row in table.to_pylist()}
    if table.num_rows != len(ids) or rows.keys() != line.keys():
        raise SystemExit(
            f"{len(ids)} documents, but {table.num_rows} result rows with {len(rows.keys() & line.keys())} of their ids"
        )
    clusters: dict[object, int] = {}
    command = ["go", "run", ".", f"-threshold={threshold}", f"-width={width}"]
    with subprocess.Popen(
        command, cwd=Path(__file__).parent / "exact", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as exact:
        assert exact.stdin and exact.stdout
        for batch in source.to_batches([id_column, text_column], batch_size=1000):
            for value, text in zip(batch[0].to_pylist(), batch[1].to_pylist(), strict=True):
                row = rows[value]
                cluster = clusters.setdefault(row["cluster_id"], len(clusters))
                original = line.get(row.get("duplicate_of"), -1)
                claimed = row.get("similarity") or -1
                exact.stdin.write(
                    f"{cluster}\t{row['keep']:d}\t{original}\t{claimed}\t{text if is_cut else words(text)}\n".encode()
                )
        exact.stdin.close()
        return dict(json.loads(exact.stdout.read()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("result")
    parser.add_argument("--id", default="url")
    parser.add_argument("--text", default="text")
    parser.add_argument("--threshold", type=float, default=0.8)
    parser.add_argument("--width", type=int, default=5)
    args = parser.parse_args()
    print(json.dumps(score(args.corpus, args.result, args.id, args.text, args.threshold, args.width)))
