"""usage: lake_python.py BINARY FOLDER LIBRARY

Cleans tables and datasets that delta-rs, pyiceberg or Hugging Face's datasets wrote, and has that library read them back.
"""

import datetime
import decimal
import json
import os
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from lake import Catalog, call, clean, open_catalog, ordered, run, same, serve_catalog, text

COLUMNS = ["id", "text", "part", "day", "price"]


def rows(numbers):
    return pa.table(
        {
            "id": pa.array(numbers, pa.int64()),
            "text": [text(n) for n in numbers],
            "part": pa.array([["a b/c%20", "é=+", None][n % 3] for n in numbers], pa.string()),
            "day": [datetime.date(1969, 12, 30 + n % 2) for n in numbers],
            "price": pa.array([decimal.Decimal(n % 2 + 1) / 4 for n in numbers], pa.decimal128(9, 2)),
        }
    )


def tuples(table, columns=COLUMNS):
    return ordered(tuple(row[name] for name in columns) for row in table.to_pylist())


def delta_rs():
    import deltalake
    import duckdb

    def select(name, version=None):
        table = deltalake.DeltaTable(name, version=version)
        return pa.table(deltalake.QueryBuilder().register("t", table).execute("select * from t").read_all())

    def read(version=None):
        return tuples(select("t", version))

    settings = {"delta.enableChangeDataFeed": "true"}
    deltalake.write_deltalake("t", rows(range(150)), partition_by=["part", "day", "price"], configuration=settings)
    deltalake.write_deltalake("t", rows(range(140, 260)), mode="append")  # ten ids come twice
    table = deltalake.DeltaTable("t")
    table.delete("id < 20")
    table.create_checkpoint()
    merge = table.merge(rows([30, 31, 300]), "t.id = s.id", source_alias="s", target_alias="t")
    merge.when_matched_update({"text": "s.text || ' more'"}).when_not_matched_insert_all().execute()
    table.optimize.compact()
    table.alter.add_constraint({"positive": "id > 0"})
    version = table.version()
    run("t", COLUMNS, read(1), "--table-version", 1)
    assert "run the job again" in call("apply", "out", code=2)

    kept = run("t", COLUMNS, read())
    call("filter", "out", "--out", "copy")
    same(ordered(duckdb.sql("select id from 'copy/**/*.parquet'").fetchall()), [row[:1] for row in kept])
    before = clean("t", COLUMNS, read)
    same(read(version), before)
    feed = pa.table(deltalake.DeltaTable("t").load_cdf(starting_version=version + 1).read_all())
    same(set(feed["_change_type"].to_pylist()), {"delete"})
    same(ordered(tuples(feed) + read()), before)
    deltalake.DeltaTable("t").create_checkpoint()
    assert "applied already" in call("apply", "out")

    deltalake.write_deltalake("log", rows([1, 101]), configuration={"delta.appendOnly": "true"})
    call("run", "log", "--out", "out", "--overwrite")
    assert "delta.appendOnly" in call("apply", "out", code=2)

    ids = ["it's", "a\\", "${x}", "two\nlines", "plain"]
    odd = pa.table({"id": ids, "text": [text(1)] * 5})
    pq.write_table(odd, "odd.parquet")
    call("run", "odd.parquet", "--out", "out", "--overwrite", "--keep", "id:desc")
    duckdb.sql("create table docs as select * from 'odd.parquet'")
    duckdb.sql(call("export", "out", "--to", "sql", "--table", "docs"))
    same(duckdb.sql("select id from docs").fetchall(), [("two\nlines",)])

    # A statement leaves a row whose keeper has gone by the time that it runs, and an id that has come again.
    deltalake.write_deltalake("late", rows([1, 101, 2, 102, 3, 103]))
    call("run", "late", "--out", "out", "--overwrite")
    duckdb.sql("create table late as select unnest([101, 2, 102, 102, 3, 103]) as id")
    duckdb.sql(call("export", "out", "--to", "sql", "--table", "late"))
    same(sorted(row[0] for row in duckdb.sql("select id from late").fetchall()), [2, 3, 101, 102, 102])
    bounds()


def bounds():
    """A rewritten file has the statistics that delta-rs gives the same rows, but for the cutting of texts and times."""
    import deltalake

    def write(name, numbers):
        more = {
            "at": pa.array([datetime.datetime(2026, 1, 1, 0, 0, n % 60) for n in numbers], pa.timestamp("us", "UTC")),
            "meta": [{"a.b": n / 8, "none": None if n else 0} for n in numbers],
        }
        deltalake.write_deltalake(name, pa.table({**dict(zip(COLUMNS, rows(numbers).columns, strict=True)), **more}))

    def stats(name):
        (add,) = pa.table(deltalake.DeltaTable(name).get_add_actions(flatten=False)).to_pylist()
        return {key: add[key] for key in ("num_records", "null_count", "min", "max")}

    write("measured", [0, 1, 2, 4, 102])
    write("wanted", [0, 1, 2, 4])
    call("run", "measured", "--out", "out", "--overwrite")
    call("apply", "out")
    got, want = stats("measured"), stats("wanted")
    texts = sorted(text(n) for n in (0, 1, 2, 4))
    assert got["min"].pop("text") <= texts[0] and got["max"].pop("text") >= texts[-1]
    del want["min"]["text"], want["max"]["text"]
    same(got, want)


def pyiceberg():
    from pyiceberg.transforms import BucketTransform

    catalog = serve_catalog()

    def load(name="n.t"):
        return open_catalog().load_table(name)

    def read():
        return tuples(load().scan().to_arrow())

    first = rows(range(150)).rename_columns({"text": "body"})
    table = open_catalog().create_table("n.t", schema=first.schema)
    table.append(first)
    oldest = table.current_snapshot().snapshot_id
    with table.update_schema() as update:
        update.rename_column("body", "text")
    with table.update_spec() as update:
        for name in "part", "day", "price":
            update.add_identity(name)
    table.append(rows(range(140, 260)))
    table.delete("id < 20")
    run("warehouse/n/t", COLUMNS, read())
    run(table.metadata_location, COLUMNS, read())
    assert "--catalog" in call("apply", "out", code=2)
    run("n.t", ["id", "body"], tuples(first, ["id", "body"]), *catalog, "--table-version", oldest, "--text", "body")
    assert "run the job again" in call("apply", "out", code=2)
    earlier = table.current_snapshot().snapshot_id
    before = clean("n.t", COLUMNS, read, *catalog)
    same(tuples(load().scan(snapshot_id=earlier).to_arrow()), before)

    # An append that wins the race does no harm, and nor does an answer that is lost.
    load().append(rows(range(300, 330)))
    kept = run("n.t", COLUMNS, read(), *catalog)
    Catalog.before_commit.append(lambda: load().append(rows([400])))
    Catalog.lose_answer = True
    assert "Removed" in call("apply", "out")
    Catalog.lose_answer = False
    assert "applied already" in call("apply", "out")
    same(read(), ordered(kept + tuples(rows([400]))))

    # A delete that wins the race may have taken a keeper.
    run("n.t", COLUMNS, read(), *catalog)
    left = [row for row in read() if row[0] != 100]
    Catalog.before_commit.append(lambda: load().delete("id = 100"))
    assert "run the job again" in call("apply", "out", code=2)
    same(read(), left)

    # Files that were taken over have no field ids, so a name mapping leads through the rename.
    pq.write_table(first, "taken.parquet")
    table = open_catalog().create_table("n.old", schema=first.schema, properties={"format-version": "1"})
    table.add_files([os.path.abspath("taken.parquet")])
    with table.update_schema() as update:
        update.rename_column("body", "text")
    with table.update_spec() as update:
        update.add_field("id", BucketTransform(4))
    run("n.old", COLUMNS, tuples(load("n.old").scan().to_arrow()), *catalog)
    assert "format version 1" in call("apply", "out", code=2)
    assert "DELETE FROM n.old WHERE id IN" in call("export", "out", "--to", "sql")

    odd_tables(catalog)


def odd_tables(catalog):
    def create(name, schema=None, **properties):
        return open_catalog().create_table(name, schema=schema or rows([1]).schema, properties=properties)

    # pyarrow reads the copy of a table whose files have their partition's column.
    table = create("n.parts")
    with table.update_spec() as update:
        update.add_identity("part")
    table.append(rows(range(110)))
    kept = run(table.metadata_location, COLUMNS, tuples(table.scan().to_arrow()))
    call("filter", "out")
    same(ordered(tuples(pq.read_table("out/kept"))), ordered(kept))

    table = create("n.first", **{"format-version": "1"})
    for n in range(8):
        table.append(rows([100 * n]))
    call("run", table.metadata_location, "--out", "out", "--overwrite")
    same(ds.dataset("out/clusters").to_table()["id"].to_pylist(), list(range(0, 800, 100)))

    # By its root, a table's version is a guess, so no bare list of deletes comes of it.
    call("run", "warehouse/n/first", "--out", "out", "--overwrite")
    call("export", "out", "--to", "ids", code=2)

    nested = rows([1, 101, 2]).append_column("meta", pa.array([{"lang": "en"}] * 3))
    table = create("n.nested", nested.schema)
    with table.update_spec() as update:
        update.add_identity("meta.lang")
    table.append(nested)
    clean("n.nested", COLUMNS, lambda: tuples(table.refresh().scan().to_arrow()), *catalog)

    tidy = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}
    table = create("n.again", **tidy)
    for _ in range(4):
        table.append(rows([1]))
    open_catalog().drop_table("n.again")
    create("n.again", **tidy).append(rows([2]))
    assert "different tables" in call("run", "warehouse/n/again", "--out", "out", "--overwrite", code=2)

    table = create("n.twice")
    pq.write_table(rows([1, 2]), "twice.parquet")
    for _ in range(2):
        table.add_files([os.path.abspath("twice.parquet")], check_duplicate_files=False)
    assert "twice" in call("run", table.metadata_location, "--out", "out", "--overwrite", code=2)


CARD = """---
license: mit
dataset_info:
  features:
  - {name: id, dtype: int64}
  - {name: text, dtype: string}
  - name: label
    dtype:
      class_label:
        names: {'0': bad, '1': good}
  splits:
  - {name: train, num_bytes: 1, num_examples: 3}
  - {name: test, num_bytes: 1, num_examples: 2}
configs:
- config_name: default
  data_files:
  - {split: train, path: data/a-*}
  - {split: test, path: [data/b-*]}
---
# Some words
"""


def hugging_face():
    os.environ.update(HF_HOME=os.path.abspath("home"), HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    import datasets

    datasets.disable_progress_bars()
    label = datasets.ClassLabel(names=["bad", "good"])

    def split(numbers):
        columns = {"id": numbers, "text": [text(n) for n in numbers], "label": [n % 2 for n in numbers]}
        return datasets.Dataset.from_dict(columns).cast_column("label", label)

    splits = datasets.DatasetDict(train=split([1, 2, 102]), test=split([101, 3]))
    splits.save_to_disk("saved", num_shards={"train": 3, "test": 1})
    datasets.load_from_disk("saved").map(lambda row: {"size": len(row["text"])})
    splits["train"].to_parquet("hub/data/a-0.parquet")
    splits["train"].to_parquet("hub/raw/unused.parquet")
    splits["test"].to_parquet("hub/data/b-0.parquet")
    Path("hub/README.md").write_text(CARD)

    for name, load in ("saved", datasets.load_from_disk), ("hub", datasets.load_dataset):
        call("run", name, "--out", "out", "--overwrite")
        call("filter", "out", "--out", f"{name}-clean", "--add", "weight,duplicate_of")
        copy = load(f"{name}-clean")
        weights = {name: list(zip(rows["id"], rows["weight"], strict=True)) for name, rows in copy.items()}
        same(weights, {"train": [(2, 2)], "test": [(101, 2), (3, 1)]})
        same(copy["train"].features["label"], label)
    card = Path("hub-clean/README.md").read_text()
    assert "license: mit" in card and card.endswith("---\n# Some words\n"), card

    # The copy loads though a file, a split and a configuration have lost every row, and a CSV has no header.
    options = "column_names: [id, text], sep: ';'"
    files = "[{split: train, path: [a.csv, b.csv]}, {split: extra, path: c.csv}]"
    configs = f"- {{config_name: one, data_files: {files}, {options}}}\n- {{config_name: two, data_files: d.csv, {options}}}"
    Path("sparse").mkdir()
    Path("sparse/README.md").write_text(f"---\nconfigs:\n{configs}\n---\n")
    for n, name in enumerate("abcd"):
        Path(f"sparse/{name}.csv").write_text(f"{n};{text(1)}\n")
    call("run", "sparse", "--out", "out", "--overwrite", "--scope", "none")
    call("filter", "out", "--out", "sparse-clean", "--add", "weight")
    copy = datasets.load_dataset("sparse-clean")
    same({name: rows.to_list() for name, rows in copy.items()}, {"train": [{"id": 0, "text": text(1), "weight": 4}]})

    chats = [
        [{"role": "system", "content": text(9)}, {"role": None, "content": text(n)}, {"role": "user", "content": None}]
        + [{"role": "user", "content": text(ask)}, {"role": "assistant", "content": text(n + 10)}]
        for n, ask in enumerate([50, 50, 51])
    ]
    talk = datasets.Dataset.from_dict({"messages": chats})
    talk.save_to_disk("talk")
    talk.to_parquet("talk.parquet")
    Path("talk.jsonl").write_text("".join(json.dumps(row) + "\n" for row in talk))
    for name in "talk", "talk.parquet", "talk.jsonl":
        call("run", name, "--out", "out", "--overwrite", "--text", "messages[role=user].content")
        same(ds.dataset("out/clusters").to_table()["similarity"].to_pylist(), [None, 1.0, None])


{"delta-rs": delta_rs, "pyiceberg": pyiceberg, "datasets": hugging_face}[sys.argv[3]]()
