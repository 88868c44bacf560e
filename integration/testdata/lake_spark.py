"""usage: lake_spark.py BINARY FOLDER JARS

Cleans Delta and Iceberg tables that Spark wrote, and has Spark read them back.
"""

import os
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from lake import call, clean, open_catalog, ordered, run, same, serve_catalog, text
from pyspark.sql import SparkSession

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
HERE = os.getcwd()
SETTINGS = {
    "spark.driver.extraClassPath": f"{sys.argv[3]}/*",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.databricks.delta.checkpoint.partSize": "2",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.ice.type": "hadoop",
    "spark.sql.catalog.ice.cache-enabled": "false",
    "spark.sql.catalog.ice.warehouse": f"file://{HERE}/ice",
}
spark = SparkSession.builder.master("local[1]").config(map=SETTINGS).getOrCreate()
sql = spark.sql
pq.write_table(pa.table({"id": pa.array(range(400), pa.int32()), "body": [text(n) for n in range(400)]}), "all.parquet")
sql(f"""create temporary view source as select id, body, if(id % 2 = 0, 'a b/c', null) as part,
    named_struct('n', id * 2) as meta from parquet.`{HERE}/all.parquet`""")
COLUMNS = ["id", "text", "part", "meta.twice"]


def select(table):
    return ordered(tuple(row) for row in sql(f"select {', '.join(COLUMNS)} from {table}").collect())


def write(table, kind, properties, partitions="part"):
    sql(f"""create table {table} using {kind} partitioned by ({partitions}) tblproperties ({properties})
        as select * from source where id < 150""")
    sql(f"insert into {table} select * from source where id between 140 and 260")  # ten ids come twice
    sql(f"alter table {table} rename column body to text")
    sql(f"alter table {table} rename column meta.n to twice")
    sql(f"""merge into {table} t using (select * from source where id < 32) s on t.id = s.id
        when matched and s.id < 20 then delete when matched then update set text = s.body || ' more'""")


def checkpoint(name):
    """Writes one, and removes the commits before it."""
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, f"{HERE}/{name}").checkpoint()
    for commit in sorted(Path(name, "_delta_log").glob("?" * 20 + ".json"))[:-1]:
        commit.unlink()


def changes(table, version):
    feed = sql(f"select {', '.join(COLUMNS)}, _change_type from table_changes('{table}', {version})").collect()
    same({row[-1] for row in feed}, {"delete"})
    return [tuple(row)[:-1] for row in feed]


def delta(name, properties):
    table = f"delta.`{HERE}/{name}`"
    write(table, "delta", properties)
    sql(f"alter table {table} set tblproperties (delta.enableChangeDataFeed = true)")
    checkpoint(name)
    before = clean(name, COLUMNS, lambda: select(table))
    call("filter", "out", "--out", f"{name}-copy")
    same(select(f"parquet.`{HERE}/{name}-copy`"), select(table))
    same(ordered(changes(table, 6) + select(table)), before)
    return table


def delta_with_vectors():
    table = delta(
        "vectors",
        """delta.columnMapping.mode = 'id', delta.enableDeletionVectors = true, delta.checkpointPolicy = 'v2',
        delta.enableRowTracking = true, delta.enableInCommitTimestamps = true, delta.enableTypeWidening = true""",
    )
    assert list(Path("vectors/_delta_log/_sidecars").glob("*.parquet"))
    sql(f"alter table {table} alter column meta.twice type decimal(14, 2)")
    sql(f"insert into {table} select id, body, 'new', named_struct('twice', 0.25) from source where id > 390")
    kept = run("vectors", COLUMNS, select(table))
    sql(call("export", "out", "--to", "sql"))
    same(select(table), kept)


def delta_without_vectors():
    table = delta("plain", "delta.columnMapping.mode = 'name'")
    assert list(Path("plain/_delta_log").glob("*.checkpoint.0000000002.*.parquet"))
    # Spark answers the first from the statistics alone, and skips files by them for the second.
    ids = [row[0] for row in select(table)]
    same(tuple(sql(f"select min(id), max(id), count(*) from {table}").first()), (min(ids), max(ids), len(ids)))
    same(sql(f"select count(*) from {table} where text = '{text(50)}' and meta.twice = 100").first()[0], 1)


def delete_where_id(name, ids):
    """Commits equality deletes, as Flink does. Spark has no statement for them."""
    java = spark._jvm.org.apache.iceberg
    table = java.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, name)
    path = f"{HERE}/equality.parquet"
    field = pa.field("id", pa.int32(), metadata={"PARQUET:field_id": "1"})
    pq.write_table(pa.table([ids], schema=pa.schema([field])), path)
    field_ids = spark.sparkContext._gateway.new_array(spark._jvm.int, 1)
    field_ids[0] = 1
    file = java.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(field_ids).withPath(path)
    table.newRowDelta().addDeletes(
        file.withFileSizeInBytes(os.path.getsize(path)).withRecordCount(len(ids)).build()
    ).commit()


def iceberg():
    modes = "write.merge.mode = 'merge-on-read', write.delete.mode = 'merge-on-read'"
    write("ice.n.t", "iceberg", f"{modes}, write.delete.granularity = 'partition'", "part, bucket(2, id)")
    options = "options => map('rewrite-all', 'true')"
    sql(f"call ice.system.rewrite_data_files(table => 'ice.n.t', where => 'part is null', {options})")
    sql("alter table ice.n.t drop partition field part")
    sql("alter table ice.n.t drop partition field bucket(2, id)")
    delete_where_id("ice.n.t", [40, 41, 145, 300])
    sql("insert into ice.n.t select id, body, part, named_struct('twice', 0) from source where id in (40, 300)")
    sql("alter table ice.n.t alter column id type bigint")
    run("ice/n/t", COLUMNS, select("ice.n.t"))

    catalog = serve_catalog()
    version = Path("ice/n/t/metadata/version-hint.text").read_text()
    open_catalog().register_table("n.t", f"file://{HERE}/ice/n/t/metadata/v{version}.metadata.json")

    def read():
        spark.read.format("iceberg").load(open_catalog().load_table("n.t").metadata_location).createOrReplaceTempView("now")
        return select("now")

    clean("n.t", COLUMNS, read, *catalog)


def iceberg_by_sql():
    """The daily job without a REST catalog. The second batch repeats ids, so its statement goes by position."""
    sql("create table ice.n.days using iceberg as select id, body as text from source where id in (1, 101, 2)")
    for batch, form, want in ("3, 103", "WHERE id IN", [1, 2, 3]), ("2, 3, 4", "(_file, _pos)", [1, 2, 3, 4]):
        sql(f"insert into ice.n.days select id, body from source where id in ({batch})")
        call("run", "ice/n/days", "--index", "index", "--out", "night", "--overwrite")
        statement = call("export", "index", "--to", "sql", "--table", "ice.n.days")
        assert form in statement, statement
        sql(statement)
        same(sorted(row.id for row in sql("select id from ice.n.days").collect()), want)


def copies_have_the_names_of_today():
    """Variants and maps of structs cannot be named in a job, and so could be missed by a copy."""
    columns = "id, body as text, 'a=b:c' as part, map('k', meta) as old"
    mapped = "using delta partitioned by (part) tblproperties (delta.columnMapping.mode = 'id')"
    for folder, table, clauses, more in (
        ("odd", f"delta.`{HERE}/odd`", mapped, ", parse_json('[1]') as extra"),
        ("ice/n/odd", "ice.n.odd", "using iceberg partitioned by (part)", ""),
    ):
        sql(f"create table {table} {clauses} as select {columns}{more} from source where id < 3")
        sql(f"alter table {table} rename column old to new")
        call("run", folder, "--out", "out", "--overwrite", "--write-kept")
        original = spark.table(table)
        copy = spark.read.parquet(f"{HERE}/out/kept").select(original.columns)
        same(sorted(copy.toJSON().collect()), sorted(original.toJSON().collect()))


delta_with_vectors()
copies_have_the_names_of_today()
delta_without_vectors()
iceberg()
iceberg_by_sql()
