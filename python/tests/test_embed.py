import json
import zlib

import batchdedup
import datasets
import deltalake
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

TEXTS = ["basil: when to sow", "mint: how to pot", "basil: the time for planting", None, " ", None]


def by_plant(texts):
    """A model to which only the first word matters."""
    return [np.random.default_rng(zlib.crc32(text.split(":")[0].encode())).standard_normal(16) for text in texts]


def test_a_function_embeds_any_container():
    kept = [TEXTS[i] for i in (0, 1, 3, 4, 5)]
    assert batchdedup.dedup(TEXTS, embed=by_plant) == kept
    assert batchdedup.dedup(pl.DataFrame({"Text": TEXTS}), embed=by_plant).to_dict(as_series=False) == {"Text": kept}
    frame = pd.DataFrame({"question": TEXTS, "year": range(6)})
    assert list(batchdedup.dedup(frame, embed=by_plant, text="question", keep="year:desc").index) == [1, 2, 3, 4, 5]
    assert batchdedup.verdicts(TEXTS, embed=by_plant)["duplicate_of"].to_pylist()[:3] == [None, None, 0]
    splits = datasets.DatasetDict({name: datasets.Dataset.from_dict({"text": TEXTS[:3]}) for name in ("train", "test")})
    assert batchdedup.dedup(splits, embed=by_plant).num_rows == {"train": 0, "test": 3}


def test_against_is_embedded_too():
    assert batchdedup.dedup(TEXTS[:3], embed=by_plant, against=["basil: a question of a benchmark"]) == [TEXTS[1]]


def test_mistakes_are_named_before_a_model_is_loaded():
    with pytest.raises(batchdedup.InputError, match="choose with text= among: question"):
        batchdedup.dedup([{"question": "Why?"}], embed="no/model")
    with pytest.raises(batchdedup.InputError, match="compare it with vector="):
        batchdedup.dedup([{"text": "Why?", "embedding": [1.0]}], embed="no/model")
    with pytest.raises(batchdedup.InputError, match="only text can be embedded"):
        batchdedup.dedup([{"text": 7}], embed="no/model")
    with pytest.raises(batchdedup.InputError, match="1 vectors for 3 texts"):
        batchdedup.dedup(TEXTS, embed=lambda texts: [[1.0]])


def test_embed_keeps_the_layout_and_the_columns(tmp_path):
    corpus = tmp_path / "corpus"
    (corpus / "lang=en").mkdir(parents=True)
    (corpus / "README.md").write_text("A card")
    pq.write_table(pa.table({"id": [1, 2], "text": TEXTS[:2]}), corpus / "lang=en/a.parquet")
    (corpus / "lang=en/b.jsonl").write_text("".join(json.dumps({"id": i + 1, "text": TEXTS[i]}) + "\n" for i in (2, 3)))
    out = batchdedup.embed(corpus, tmp_path / "vectors", model=by_plant)
    assert ds.dataset(out, partitioning="hive").schema.names == ["id", "text", "embedding", "lang"]
    result = batchdedup.run(out, tmp_path / "result", vector="embedding", scope="lang")
    assert result.clusters.to_table()["status"].to_pylist() == ["kept", "unique", "duplicate", "empty"]


def test_embed_keeps_the_folders_that_a_glob_matches(tmp_path):
    datasets.DatasetDict({name: datasets.Dataset.from_dict({"text": TEXTS[:1]}) for name in ("train", "test")}).save_to_disk(
        tmp_path / "dataset"
    )
    batchdedup.embed(f"{tmp_path}/dataset/*/*.arrow", tmp_path / "out", model=by_plant)
    assert sorted(file.parent.name for file in (tmp_path / "out").rglob("*.parquet")) == ["test", "train"]


def test_embed_keeps_every_value_of_json_lines(tmp_path):
    early = {"text": "basil: " + "sow " * 200, "day": "2026-01-01T10:00:00+02:00", "note": None, "score": 1}
    late = {**early, "text": "mint: " + "pot " * 600_000, "note": "late", "score": 0.5, "tags": ["new"]}
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in [early] * 2000 + [late]))
    (tmp_path / "empty.jsonl").touch()
    out = batchdedup.embed(f"{tmp_path}/*.jsonl", tmp_path / "out", model=by_plant)
    assert pq.read_table(out).drop_columns("embedding").to_pylist()[-2:] == [{**early, "tags": None}, late]
    (tmp_path / "bad.jsonl").write_text('{"text": "basil"}\n\n[1]\n')
    with pytest.raises(batchdedup.InputError, match=r"bad\.jsonl: line 3: "):
        batchdedup.embed(tmp_path / "bad.jsonl", tmp_path / "none", model=by_plant)


def test_embed_goes_on_after_a_failure_and_replaces_nothing(tmp_path, monkeypatch):
    for name in "ab":
        pq.write_table(pa.table({"text": [name]}), tmp_path / f"{name}.parquet")
    seen = []

    def model(texts):
        seen.extend(texts)
        if seen == ["a", "b"]:
            raise KeyboardInterrupt
        return by_plant(texts)

    monkeypatch.setattr("batchdedup._models.load", lambda name: model)
    inputs, out = str(tmp_path / "*.parquet"), tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        batchdedup.embed(inputs, out, model="one")
    batchdedup.embed(inputs, out, model="one")
    assert seen == ["a", "b", "b"] and ds.dataset(out).count_rows() == 2
    for other in ({"out": out, "model": "two"}, {"out": tmp_path, "model": "one"}):
        with pytest.raises(batchdedup.InputError, match="choose another out"):
            batchdedup.embed(inputs, **other)


def test_embed_refuses_what_it_would_misread(tmp_path):
    deltalake.write_deltalake(tmp_path / "table", pa.table({"text": TEXTS}))
    (tmp_path / "rows.csv").write_text("text\nbasil\n")
    for name, cause in (("table", "Delta or Iceberg"), ("rows.csv", "and not"), ("absent", "does not exist")):
        with pytest.raises(batchdedup.InputError, match=cause):
            batchdedup.embed(tmp_path / name, tmp_path / "out", model=by_plant)


def test_every_type_and_writer_gives_the_same_verdicts(tmp_path):
    random = np.random.default_rng(1)
    vectors = random.integers(-90, 90, (3000, 40))
    vectors[2000:] = vectors[:1000] + random.integers(-35, 36, (1000, 40))
    rows = [None if i % 97 == 0 else row for i, row in enumerate(vectors.tolist())]
    plain = pa.array(rows, pa.list_(pa.int64()))
    writers = {
        "parquet": pq.write_table,
        "plain.parquet": lambda t, path: pq.write_table(t, path, use_dictionary=False, data_page_size=1000),
        "v2.parquet": lambda t, path: pq.write_table(t, path, data_page_version="2.0", row_group_size=700),
        "split.parquet": lambda t, path: pq.write_table(t, path, use_dictionary=False, use_byte_stream_split=True),
        "polars.parquet": lambda t, path: pl.DataFrame(t).write_parquet(path),
        "arrow": pyarrow.feather.write_feather,
    }
    paths = [tmp_path / "rows.jsonl", tmp_path / "delta", tmp_path / "dataset"]
    paths[0].write_text("".join(json.dumps({"v": row}) + "\n" for row in rows))
    deltalake.write_deltalake(paths[1], pa.table({"v": plain.cast(pa.list_(pa.float32()))}))
    datasets.Dataset.from_dict({"v": plain.cast(pa.list_(pa.float32()))}).save_to_disk(paths[2])
    for item in (pa.float16(), pa.float32(), pa.float64(), pa.int8()):
        for kind in (pa.list_(item), pa.large_list(item), pa.list_(item, 40)):
            for name, write in writers.items():
                paths.append(tmp_path / f"{len(paths)}.{name}")
                write(pa.table({"v": plain.cast(kind)}), paths[-1])
    results = [batchdedup.run(path, f"{path}.out", vector="v").clusters.to_table(["keep", "similarity"]) for path in paths]
    assert 500 < results[0]["keep"].to_pylist().count(False) < 1000
    assert [path.name for path, result in zip(paths, results, strict=True) if not result.equals(results[0])] == []
