import inspect
import subprocess
import sys
from pathlib import Path

import batchdedup
import datasets
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

BASIL = "Sow the basil along a sunny south wall in early spring. "
MINT = "Mint spreads through any bed, so give it a pot of its own."
SAGE = "Sage likes dry ground, and needs little care in its first year."
QUESTION = "If Mara bakes nineteen loaves and sells twelve at the harbour, how many are left?"
TEXTS = [BASIL + MINT, BASIL + MINT, BASIL + SAGE, f"Homework. {QUESTION}", None]
CLEANED = [BASIL + MINT, SAGE, None]

# How to make each container from columns, and how to read its texts.
CONTAINERS = {
    "texts": (lambda columns: columns["text"], list),
    "dicts": (lambda columns: pa.table(columns).to_pylist(), lambda rows: [row["text"] for row in rows]),
    "arrow": (pa.table, lambda table: table["text"].to_pylist()),
    "pandas": (pd.DataFrame, lambda frame: pa.array(frame["text"]).to_pylist()),
    "polars": (pl.DataFrame, lambda frame: frame["text"].to_list()),
    "lazy": (pl.LazyFrame, lambda frame: frame.collect()["text"].to_list()),
    "duckdb": (lambda columns: duckdb.from_arrow(pa.table(columns)), lambda rows: [row[0] for row in rows.fetchall()]),
    "dataset": (datasets.Dataset.from_dict, lambda dataset: list(dataset["text"])),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CONTAINERS)
def test_each_container_is_data_a_reference_and_an_index(name):
    make, texts_of = CONTAINERS[name]
    data = make({"text": TEXTS, "number": [0, 1, 2, 3, 4]})
    cleaned = batchdedup.clean(data, reference=make({"text": [QUESTION]}), min_words=8)
    assert type(cleaned) is type(data)
    assert texts_of(cleaned) == CLEANED
    assert texts_of(data) == TEXTS
    assert texts_of(batchdedup.dedup(data, against=make({"text": [TEXTS[0]]}))) == TEXTS[2:]
    assert batchdedup.leaks(data, "leaks", reference=make({"text": [QUESTION]})).leaks.count_rows() == 1


def test_pandas_keeps_its_index_and_types():
    frame = pd.DataFrame({"Text": TEXTS, "n": range(5)}, index=list("vvxyz")).astype({"Text": "string", "n": "Int16"})
    want = frame.iloc[[0, 2, 4]].copy()
    want.loc["x", "Text"] = SAGE
    pd.testing.assert_frame_equal(batchdedup.clean(frame, reference=[QUESTION], min_words=8), want)


def test_held_out_splits_stay_whole():
    splits = {"train": [BASIL + SAGE, QUESTION, BASIL + MINT], "test": [BASIL + MINT, QUESTION]}
    data = datasets.DatasetDict({name: datasets.Dataset.from_dict({"text": rows}) for name, rows in splits.items()})
    cleaned = batchdedup.clean(data, reference=data["test"].select([1]), min_words=8)
    assert {name: list(rows["text"]) for name, rows in cleaned.items()} == {"train": [SAGE], "test": splits["test"]}
    assert batchdedup.dedup(data).num_rows == {"train": 1, "test": 2}


def test_results_and_copies_are_inputs():
    table = pa.table({"text": TEXTS})
    result = batchdedup.clean(table, "out", reference=[QUESTION], min_words=8)
    assert result.documents.to_table()["reason"].to_pylist() == [None, "duplicate", None, "leak", None]
    assert "Leaks by benchmark" in Path("out/card.md").read_text()
    again = batchdedup.clean(table, "out", reference=[QUESTION], min_words=8, skip_done=True, quiet=True)
    assert again.summary["job"] == result.summary["job"]
    for _ in range(2):
        copy = batchdedup.filter(batchdedup.spans(result, "spans", overwrite=True), out="copy", overwrite=True)
    assert batchdedup.run(copy, "last").summary["documents"] == 3


def test_keywords_are_typed_and_documented():
    assert "threshold" in inspect.signature(batchdedup.run).parameters
    assert "min_left: Leave out a row" in batchdedup.clean.__doc__
    calls = ['threshold=0.9, keep=["longest"], memory="1GB"', 'threshold="high"', "treshold=0.9"]
    Path("use.py").write_text("import batchdedup\n" + "".join(f"batchdedup.run('in', 'out', {call})\n" for call in calls))
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--ignore-missing-imports", "use.py"], capture_output=True, text=True
    )
    assert [line.split(":")[1] for line in checked.stdout.splitlines() if line.startswith("use.py") and "error" in line] == [
        "3",
        "4",
    ]
