"""usage: lake_days.py BINARY FOLDER KIND

Runs the daily job on a table for thirty days, with repeated batches, missed nights and applies, compactions and
its owner's deletes. After each day the table's own library reads it. After each apply it is as a fresh run would leave it.
"""

import collections
import json
import random
import sys

import pyarrow as pa
import pyarrow.dataset as ds
from lake import call, open_catalog, same, serve_catalog

SCHEMA = pa.schema([("id", pa.int64()), ("text", pa.string()), ("day", pa.int64()), ("story", pa.int64())])
rng = random.Random(7)


class Delta:
    source = ["t"]

    def __init__(self):
        import deltalake

        self.library = deltalake
        deltalake.DeltaTable.create("t", SCHEMA)

    def table(self):
        return self.library.DeltaTable("t")

    def append(self, rows):
        self.library.write_deltalake("t", rows, mode="append")

    def delete(self, where):
        self.table().delete(where)

    def compact(self):
        self.table().optimize.compact()

    def tidy(self):
        self.table().create_checkpoint()
        self.table().vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)

    def read(self):
        return pa.table(self.library.QueryBuilder().register("t", self.table()).execute("select * from t").read_all())


class Iceberg:
    def __init__(self):
        self.source = ["n.t", *serve_catalog()]
        self.known = open_catalog().create_table("n.t", schema=SCHEMA)

    def table(self):
        return self.known.refresh()

    def append(self, rows):
        self.table().append(rows)

    def delete(self, where):
        self.table().delete(where)

    def compact(self):
        self.table().overwrite(self.read())

    def tidy(self):
        earlier = [snapshot.snapshot_id for snapshot in self.table().snapshots()[:-1]]
        self.table().maintenance.expire_snapshots().by_ids(earlier).commit()

    def read(self):
        return self.table().scan().to_arrow()


def story(number):
    """One of a few versions of a text, which differ in their last word."""
    words = random.Random(number)
    return " ".join(f"w{words.randrange(10**6)}" for _ in range(80)) + rng.choice(["", " end", " fin"])


def batch(day):
    stories = [rng.randrange(20 + 8 * day) for _ in range(20)]
    ids = [None if n % 7 == 0 else 100 * day + n for n in range(20)]
    return pa.table([ids, [story(n) for n in stories], [day] * 20, stories], schema=SCHEMA)


def census(rows):
    return collections.Counter((row["id"], row["day"], row["story"]) for row in rows)


def thirty_days(lake, flags):
    batches, seen = [], collections.Counter()
    unread, has_moved = 0, False
    for day in range(30):
        for _ in range(rng.randint(1, 2)):
            is_repeat = bool(batches) and rng.random() < 0.3
            batches.append(rng.choice(batches) if is_repeat else batch(day))
            lake.append(batches[-1])
            unread += len(batches[-1])
            seen["repeated batches"] += is_repeat
        for event, chance, act in [
            ("deletes", 0.2, lambda day=day: lake.delete(f"day = {rng.randint(0, day)} and story < {4 * day + 10}")),
            ("compactions", 0.12, lake.compact),
            ("vacuums", 0.1, lake.tidy),
        ]:
            if rng.random() < chance:
                act()
                seen[event] += 1
                has_moved = True
        before = lake.read().to_pylist()
        if day < 29 and rng.random() < 0.1:
            seen["missed nights"] += 1
            continue
        night = json.loads(call("run", *lake.source, *flags, "--index", "index", "--out", "night", "--overwrite", "--json"))
        same(night["index"]["live"], len(before))
        if not has_moved:
            same(night["documents"], unread)
            seen["nights that read only new rows"] += 1
        unread, has_moved = 0, False
        if day < 29 and rng.random() < 0.3:
            seen["missed applies"] += 1
            continue
        call("run", *lake.source, *flags, "--out", "fresh", "--overwrite", "--carry", "day,story")
        call("apply", rng.choice(["night", "index"]))
        after = lake.read().to_pylist()
        same(census(after), census(row for row in ds.dataset("fresh/clusters").to_table().to_pylist() if row["keep"]))
        same(sorted(row["story"] for row in after), sorted({row["story"] for row in before}))
    call("index", "check", "index")
    assert len(+seen) == 7, seen
    print(dict(seen))


if sys.argv[3] == "iceberg":
    thirty_days(Iceberg(), [])
else:  # newer rows win, so apply writes old files again and again
    thirty_days(Delta(), ["--keep", "day:desc"])
