"""Writes files with pyarrow and DuckDB, and judges what batchdedup made of them.

oracle.py make DIR      write the files
oracle.py check FILE... compare FILE.rows, FILE.copy and FILE.result with FILE
"""

import datetime
import decimal
import json
import math
import sys
import uuid
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 700


def column(kind, value):
    return pa.array([None if i % 7 == 3 else value(i) for i in range(ROWS)], kind)


def table():
    def words(i):
        return f"straße {i % 50} 日本語 " * (i % 9)

    pair = pa.struct([("role", pa.string()), ("content", pa.string())])
    nested = pa.struct([("n", pa.int64()), ("in", pa.struct([("s", pa.string())]))])
    columns = {
        "_id": column(pa.int64(), lambda i: 2**53 + i),
        "text": column(pa.string(), words),
        "Text": column(pa.large_string(), words),
        "coded": column(pa.string(), words).dictionary_encode(),
        "raw": column(pa.binary(), lambda i: bytes([i % 256, 0, 255])),
        "fixed": column(pa.binary(3), lambda i: bytes([i % 256, 0, 255])),
        "flag": column(pa.bool_(), lambda i: i % 3 == 0),
        "i8": column(pa.int8(), lambda i: i % 256 - 128),
        "i32": column(pa.int32(), lambda i: -i),
        "u32": column(pa.uint32(), lambda i: 2**32 - 1 - i * 6_000_000),
        "u64": column(pa.uint64(), lambda i: 2**64 - 1 - i),
        "f16": column(pa.float16(), lambda i: np.float16(i / 8 - 9)),
        "f32": column(pa.float32(), lambda i: i / 3),
        "f64": column(pa.float64(), lambda i: -i / 3),
        "day": column(pa.date32(), lambda i: i * 30 - 5000),
        "ms": column(pa.timestamp("ms", "UTC"), lambda i: i * 10**9 + 1),
        "us": column(pa.timestamp("us"), lambda i: -i * 10**12),
        "ns": column(pa.timestamp("ns", "UTC"), lambda i: i * 10**15 + 1000),
        "price": column(pa.decimal128(9, 2), lambda i: decimal.Decimal(i - 300) / 100),
        "wide": column(pa.decimal256(60, 1), lambda i: decimal.Decimal((i - 300) * 10**25)),
        "uuid": column(pa.binary(16), lambda i: uuid.UUID(int=i).bytes).cast(pa.uuid()),
        "nothing": pa.nulls(ROWS),
        "tags": column(pa.list_(pa.string()), lambda i: [str(i), None, "x"][: i % 4]),
        "vector": column(pa.list_(pa.float64(), 2), lambda i: [i, 0.5]),
        "weights": column(pa.map_(pa.string(), pa.float64()), lambda i: [("a", i), ("b", 0.5)][: i % 3]),
        "chat": column(pa.large_list(pair), lambda i: [{"role": "user", "content": words(i)}] * (i % 3)),
        "meta": column(nested, lambda i: {"n": i, "in": {"s": words(i)} if i % 2 else None}),
    }
    return pa.table(columns).replace_schema_metadata({"licence": "CC0"})


def make(folder):
    t = table()
    small = {"row_group_size": 300, "data_page_size": 512, "write_batch_size": 20}
    for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
        for page in ["1.0", "2.0"]:
            path = folder / f"{codec}-{page}.parquet"
            pq.write_table(t, path, compression=codec, data_page_version=page, write_page_checksum=True, **small)
    encodings = {
        "plain": {},
        "delta": {"_id": "DELTA_BINARY_PACKED", "i32": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY"}
        | {"Text": "DELTA_LENGTH_BYTE_ARRAY", "fixed": "DELTA_BYTE_ARRAY", "flag": "RLE"},
        "split": dict.fromkeys(["_id", "f16", "f32", "f64", "fixed"], "BYTE_STREAM_SPLIT"),
    }
    for name, encoding in encodings.items():
        pq.write_table(t, folder / f"{name}.parquet", use_dictionary=False, column_encoding=encoding, **small)
    pq.write_table(t, folder / "older.parquet", use_deprecated_int96_timestamps=True, store_decimal_as_integer=True)
    pq.write_table(t[:0], folder / "empty.parquet")
    duck = duckdb.from_arrow(t.drop(["Text", "f16", "wide", "vector"]))
    duck.write_parquet(str(folder / "duckdb.parquet"))
    for codec in [None, "lz4", "zstd"]:
        for suffix, create in [("arrow", pa.ipc.new_file), ("arrows", pa.ipc.new_stream)]:
            options = pa.ipc.IpcWriteOptions(compression=codec)
            with create(folder / f"{codec}.{suffix}", t.schema, options=options) as writer:
                writer.write_table(t, max_chunksize=300)


def read(path, like):
    if like.suffix == ".parquet":
        file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us", page_checksum_verification=True)
        return file.read(use_threads=False)
    return (pa.ipc.open_file if like.suffix == ".arrow" else pa.ipc.open_stream)(path).read_all()


def leaves(value, names):
    """The values under a dotted name, through any lists and maps."""
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item, names)]
    if isinstance(value, tuple):
        return leaves(value[names[0].lower() != "key"], names[1:]) if names else leaves(value[0], [])
    if isinstance(value, dict):
        return leaves(value[names[0]], names[1:])
    return [] if value is None else [value]


def same(ours, theirs):
    ours = bytes.fromhex(ours)
    if isinstance(theirs, bytes):
        return ours == theirs or len(theirs) == 16 and ours.decode() == str(uuid.UUID(bytes=theirs))
    text = ours.decode()
    if isinstance(theirs, bool):
        return text == str(theirs).lower()
    if isinstance(theirs, float):
        return float(text) == theirs or math.isnan(theirs) and text == "NaN"
    if isinstance(theirs, decimal.Decimal):
        return decimal.Decimal(text) == theirs
    if isinstance(theirs, datetime.datetime):
        return datetime.datetime.fromisoformat(text) == theirs.replace(tzinfo=datetime.UTC)
    return text == str(theirs)


def check_column(t, name, kind, ours):
    top = name if name in t.column_names else name.split(".")[0]
    names = name[len(top) + 1 :].split(".") if name != top else []
    try:
        theirs = t[top].to_pylist()
    except OverflowError:  # years that Python's datetime lacks
        return
    for n, (texts, value) in enumerate(zip(ours, theirs, strict=True)):
        if kind == "map":
            for key in names:
                value = value and value[key]
            pairs = [pair for pair in value or [] if pair[1] is not None]
            want = [key for key, _ in pairs] + [float(x) for _, x in pairs if not isinstance(x, str)]
        else:
            want = leaves(value, names)
        assert len(texts) == len(want) and all(map(same, texts, want)), (name, n, texts, want)


def equal(a, b):
    """Also where there is a NaN, or a dictionary in another order."""
    return a.equals(b) or repr(a.to_pylist()) == repr(b.to_pylist())


def check_copy(path, t):
    copy = read(Path(f"{path}.copy"), path)
    assert copy.schema.equals(t.schema, check_metadata=True)
    assert equal(copy, t.filter(pa.array([i % 3 != 1 for i in range(len(t))], pa.bool_())))
    if path.suffix != ".parquet":
        assert Path(f"{path}.copy").stat().st_size < path.stat().st_size
        return
    before, after = pq.read_metadata(path), pq.read_metadata(f"{path}.copy")
    assert after.schema.equals(before.schema) and after.metadata == before.metadata
    if len(copy) and "u32" in copy.column_names:
        assert after.row_group(0).column(0).compression == before.row_group(0).column(0).compression
        query = "select min(u32), max(u32), min(i32), max(_id), count(text), count(*) filter (text is null) from "
        expected = duckdb.from_arrow(copy.select(["u32", "i32", "_id", "text"])).query("t", query + "t").fetchall()
        assert duckdb.sql(query + f"read_parquet('{path}.copy')").fetchall() == expected


def check_result(path, t):
    result = pq.read_table(f"{path}.result", page_checksum_verification=True)
    assert duckdb.sql(f"from read_parquet('{path}.result')").to_arrow_table().num_rows == len(t)
    if path.name != "plain.parquet":
        return
    for name in set(result.column_names) & set(t.column_names):
        widened = name in ["Text", "coded", "fixed", "f16", "nothing"]
        assert widened or result[name].type == t[name].type, name
        assert equal(result[name], t[name].cast(result[name].type)), name


def check(path):
    t = read(path, path)
    for ours in json.loads(Path(f"{path}.rows").read_text()):
        check_column(t, ours["Name"], ours["Type"], ours["Rows"] or [])
    check_copy(path, t)
    check_result(path, t)


def main():
    if sys.argv[1] == "make":
        return make(Path(sys.argv[2]))
    failures = 0
    for name in sys.argv[2:]:
        try:
            check(Path(name))
        except Exception as error:  # noqa: BLE001
            failures += 1
            print(name, "line", error.__traceback__.tb_next.tb_lineno, repr(error)[:400])
    sys.exit(failures)


main()
