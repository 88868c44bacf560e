import os
import resource
import signal
import tempfile

import batchdedup
import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

BASIL = "Sow the basil along a sunny south wall in early spring, and water it well."
MINT = "Mint spreads through any bed, so give it a pot of its own."
ROWS = {"text": [BASIL, MINT, BASIL.upper(), None, ""], "year": [2020, 2021, 2022, 2023, 2024], "site": list("aabab")}


@pytest.fixture(autouse=True)
def no_files_are_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    yield
    assert [name for name in os.listdir(tmp_path) if not name.startswith("hf_datasets")] == []


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())])
def test_arrow(kind):
    table = pa.table({**ROWS, "text": pa.array(ROWS["text"], kind)}).replace_schema_metadata({"origin": "garden"})
    kept = batchdedup.dedup(pa.concat_tables([table[:2], table[2:]]))
    assert kept.schema.equals(table.schema, check_metadata=True)
    assert kept["year"].to_pylist() == [2020, 2021, 2023, 2024]


def test_pandas_keeps_its_index_and_types_and_any_objects():
    frame = pd.DataFrame(ROWS, index=list("vvxyz")).astype({"site": "category", "year": "Int16"})
    frame[7] = [object() for _ in frame.index]  # Arrow has no type for these
    pd.testing.assert_frame_equal(batchdedup.dedup(frame, keep="year:desc"), frame.iloc[1:])
    pd.testing.assert_frame_equal(batchdedup.dedup(frame.set_index("site"), scope="site"), frame.set_index("site"))


def test_a_record_is_compared_by_all_its_columns():
    rows = [{"text": BASIL, "answer": answer} for answer in ("yes", 3, "yes")]
    assert batchdedup.dedup(rows) == rows[:2]
    assert len(batchdedup.dedup(pd.DataFrame({"text": BASIL, "image": ["1.jpg", "2.jpg"]}))) == 2
    train = datasets.Dataset.from_dict({"question": [BASIL] * 2, "answer": ["yes", "no"]})
    test = datasets.Dataset.from_dict({"question": ["What is thyme?"]})
    assert batchdedup.dedup(datasets.DatasetDict(test=test, train=train)).num_rows == {"test": 1, "train": 2}


def test_polars():
    frame = pl.DataFrame(ROWS, schema_overrides={"site": pl.Categorical, "year": pl.Int16})
    assert batchdedup.dedup(frame, protect_where=["site=b"]).equals(frame[1:])


def test_dataset_keeps_its_features_order_and_format():
    dataset = datasets.Dataset.from_dict(ROWS).class_encode_column("site").select([2, 1, 0]).with_format("numpy", ["year"])
    kept = batchdedup.dedup(dataset)
    assert kept.features == dataset.features
    assert kept.format == dataset.format
    assert list(kept["year"]) == [2022, 2021]


def test_nested_text():
    chats = [[{"role": "user", "content": BASIL}, {"role": "bot", "content": answer}] for answer in (MINT, "No.")]
    assert len(batchdedup.dedup(pa.table({"Body": [BASIL, BASIL]}), text="body")) == 1
    assert len(batchdedup.dedup(pa.table({"messages": chats}), text="messages[role=user].content")) == 1


def test_verdicts_name_rows_by_id_or_position():
    assert batchdedup.verdicts(pl.DataFrame(ROWS))["duplicate_of"].to_pylist() == [None, None, 0, None, None]
    assert batchdedup.verdicts(pa.table({**ROWS, "url": list("vwxyz")}))["duplicate_of"][2].as_py() == "v"


def test_many_batches_keep_their_order():
    frame = pl.DataFrame({"text": [f"page {i % 30_000} " * 30 for i in range(50_000)]})
    assert batchdedup.dedup(frame).equals(frame[:30_000])


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame, datasets.Dataset.from_dict])
def test_empty_null_and_wrong(make):
    empty = make({"text": []})
    assert type(batchdedup.dedup(empty)) is type(empty)
    assert len(batchdedup.dedup(empty)) == 0
    assert len(batchdedup.verdicts(empty)) == 0
    assert len(batchdedup.dedup(make({"text": [None, None]}))) == 2
    with pytest.raises(batchdedup.InputError, match="body.*year") as raised:
        batchdedup.dedup(make(ROWS), text="body")
    assert "data.arrow" not in str(raised.value)


def test_mistakes():
    table = pa.table(ROWS)
    with pytest.raises(TypeError, match="did you mean 'threshold'"):
        batchdedup.dedup(table, treshold=0.5)
    with pytest.raises(TypeError, match="use batchdedup.run"):
        batchdedup.dedup(table, index="index")
    with pytest.raises(TypeError, match="not str"):
        batchdedup.dedup(BASIL)
    with pytest.raises(batchdedup.InputError, match="'text' cannot be read as one type"):
        batchdedup.dedup(pd.DataFrame({"text": [BASIL, 3]}))
    with pytest.raises(batchdedup.GuardError):
        batchdedup.dedup(table, max_drop=0.1)


@pytest.mark.parametrize("limit", [100, 1000])
def test_a_disk_that_takes_no_more(limit):
    """The first limit stops the copy of the data, and the second the binary."""
    table = pa.table({"text": [BASIL]})
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        with pytest.raises(batchdedup.Error, match="(?i)file too large"):
            batchdedup.dedup(table)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_the_columns_that_make_the_defaults_safe_are_passed_on():
    def kept(**columns):
        return batchdedup.verdicts(pa.table({"text": ["Coming soon"] * 2, **columns}))["keep"].to_pylist()

    assert kept(other=["a", "b"]) == [True, False]
    assert kept(Title=["Red shoe", "Tax form"]) == [True, True]
    assert kept(_routing=["acme", "globex"]) == [True, True]
    assert kept(split=["train", "test"]) == [False, True]
    assert kept(robots=["noindex", "all"]) == [False, True]
    assert kept(url=["https://a.example/?x", "https://a.example/"], canonical=["https://a.example/"] * 2) == [False, True]


def test_chats_need_no_keywords():
    def chat(system, question):
        parts = [[{"type": "text", "text": text}] for text in (system, question)]
        return [{"role": "system", "content": parts[0]}, {"role": "user", "content": parts[1]}]

    chats = pa.table({"messages": [chat("Be brief.", "12 + 7?"), chat("Be brief.", "12 - 7?"), chat("Be kind.", "12 + 7?")]})
    assert batchdedup.dedup(chats) == chats.slice(0, 2)
