"""Run the tasks of a planned batchdedup job on Spark.

    batchdedup run INPUT... --out DIR --engine tasks
    spark-submit [OPTIONS] driver.py PATH/TO/batchdedup DIR [--memory SIZE]

The driver only asks the binary which stage is next. Each Spark task starts the binary on one task
of that stage, and all data goes through the job's store.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial

from pyspark import SparkContext, SparkFiles

BAD_INPUT, GUARD = 2, 3
# A stage comes again when one of its files was found damaged.
MOST_REPEATS = 20
# Executors do not inherit the driver's environment, so these reach the tasks as flags.
BUCKET_FLAGS = {"BATCHDEDUP_PUBLIC_BUCKETS": "--public-bucket", "BATCHDEDUP_REQUESTER_PAYS": "--requester-pays"}


def call(command: list[str], scratch: str | None = None) -> tuple[int, str]:
    """Run the binary and return its exit code and output.

    It stops when its standard input ends, so it cannot outlive this process, however that dies.
    """
    environment = {**os.environ, "TMPDIR": scratch} if scratch else None
    read_end, write_end = os.pipe()
    try:
        done = subprocess.run(
            [*command, "--exit-with-stdin"], stdin=read_end, capture_output=True, text=True, env=environment, check=False
        )
    finally:
        os.close(read_end)
        os.close(write_end)
    return done.returncode, done.stderr if done.returncode else done.stdout


def run_task(binary: str, arguments: list[str], number: int) -> list[str]:
    """Run one task. Raise what a retry may overcome; return the message for bad input, which none will."""
    folders = os.environ.get("SPARK_LOCAL_DIRS", tempfile.gettempdir()).split(",")
    code, output = call([SparkFiles.get(binary), "task", "run", *arguments, str(number)], folders[number % len(folders)])
    if code not in (0, BAD_INPUT):
        raise RuntimeError(output or f"batchdedup ended with code {code}")
    return [output] if code else []


def drive(spark: SparkContext, binary: str, work: str, flags: list[str]) -> tuple[int, str]:
    """Run stage after stage, and return an exit code and a message."""
    spark.addFile(binary)
    repeats: Counter[str] = Counter()
    while True:
        code, output = call([binary, "task", "next", work])
        if code or not output:
            return code, output
        stage, count = output.split()
        repeats[stage] += 1
        if repeats[stage] > MOST_REPEATS:
            return 1, f"batchdedup: the files of stage {stage} keep being damaged\n"
        print(f"{stage}: {count} tasks", file=sys.stderr, flush=True)
        spark.setJobDescription(f"batchdedup {stage}")
        task = partial(run_task, os.path.basename(binary), [*flags, work, stage])
        if faults := spark.parallelize(range(int(count)), int(count)).flatMap(task).collect():
            return BAD_INPUT, faults[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="batchdedup, built for the executors' machines and for this one")
    parser.add_argument("work", help="the job's --work, or else its --out")
    parser.add_argument("--memory", default="1GiB", help="for each task (default: %(default)s)")
    parser.add_argument("--no-finish", action="store_true", help="leave publishing to the process that planned the job")
    args = parser.parse_args()
    binary = os.path.abspath(args.binary)
    if not os.path.isfile(binary):
        parser.error(f"{binary} is not on the driver's machine: submit with --deploy-mode client")
    flags = ["--memory", args.memory]
    flags += [f"{flag}={os.environ[variable]}" for variable, flag in BUCKET_FLAGS.items() if os.environ.get(variable)]
    with SparkContext(appName="batchdedup") as spark:
        spark.setLogLevel("WARN")
        code, output = drive(spark, binary, args.work, flags)
    if code == GUARD and args.no_finish:
        return 0  # that process will meet the guard itself, and say so
    if code == 0 and not args.no_finish:
        code, output = call([binary, "task", "finish", args.work])
    print(output, end="", file=sys.stderr if code else sys.stdout)
    return code


if __name__ == "__main__":
    sys.exit(main())
