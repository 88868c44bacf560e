"""Read results with pyarrow, DuckDB and Spark, for ids of several types and every table format."""

import gzip
import json
import subprocess
import sys
import uuid
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

binary, scratch = sys.argv[1], Path(sys.argv[2])
texts = ["red fox", "blue hen", "Red fox!", None]


def run(source, out, *flags):
    subprocess.run([binary, "run", source, "--out", out, *flags], check=True, capture_output=True)
    return pq.read_table(out / "clusters")


spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.sql.warehouse.dir", str(scratch / "warehouse"))
    .getOrCreate()
)
for number, ids in enumerate(
    [
        pa.array([2**53 + 1, 2, 3, 4], pa.int64()),
        pa.array([1, 2, 3, 4], pa.int32()),
        pa.array(["007", "b", "c", "d"]),
        pa.array([uuid.UUID(int=n).bytes for n in range(4)], pa.binary()),
    ]
):
    source, out = scratch / f"{number}.parquet", scratch / f"out{number}"
    pq.write_table(pa.table({"id": ids, "text": texts}), source)
    result = run(source, out, "--write-kept", "--write-pairs")
    assert result["id"].combine_chunks() == ids and result["duplicate_of"].type == ids.type, result
    assert not any(pa.types.is_unsigned_integer(field.type) for field in result.schema)
    assert pq.read_table(out / "kept") == pq.read_table(source).filter(result["keep"])
    assert pq.read_table(out / "pairs")["id_b"].to_pylist() == [ids[2].as_py()]
    query = "select text from read_parquet(?) a join read_parquet(?) b on a.id = b.duplicate_of"
    assert duckdb.execute(query, [str(source), f"{out}/clusters/*.parquet"]).fetchall() == [("red fox",)]
    joined = spark.read.parquet(str(source)).join(spark.read.parquet(f"{out}/clusters"), "id")
    assert [row.text for row in joined.where("not keep").collect()] == ["Red fox!"]

sample = pq.read_table("../testdata/sample.parquet")
lines = "".join(json.dumps(row) + "\n" for row in sample.to_pylist())
(scratch / "s.jsonl").write_text(lines)
(scratch / "s.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
(scratch / "s.jsonl.zst").write_bytes(pa.compress(lines.encode(), "zstd", asbytes=True))
pyarrow.csv.write_csv(sample, scratch / "s.csv")
pyarrow.csv.write_csv(sample, scratch / "s.tsv", pyarrow.csv.WriteOptions(delimiter="\t"))
pyarrow.feather.write_feather(sample, scratch / "s.arrow", chunksize=50)
(scratch / "s.folder").mkdir()
with open(scratch / "s.wet", "wb") as wet:
    for number, row in enumerate(sample.to_pylist()):
        body = row["text"].encode()
        (scratch / "s.folder" / f"{number:04}.txt").write_bytes(body)
        head = f"WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: {row['url']}\r\nContent-Type: text/plain\r\n"
        wet.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body + b"\r\n\r\n")
columns = ["cluster_id", "cluster_size", "keep", "similarity", "status"]
want = run("../testdata/sample.parquet", scratch / "want").select(columns)
for source in sorted(scratch.glob("s.*")):
    assert run(source, scratch / f"out-{source.name}").select(columns) == want, source
