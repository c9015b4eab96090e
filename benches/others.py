#!/usr/bin/env python3
"""Race Flatwater against dbfread on a DBF table, and against Spark's own reader: others.py DATA.

DATA is a folder written by make_data.py. It needs dbfread, PySpark and the Python package.
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import dbfread
import inputs
from pyspark.sql import SparkSession, functions


def median(job: Callable[[], object], runs: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def race_dbf(binary: str, scratch: Path) -> None:
    table, _ = inputs.dbf(inputs.BLOCK).write(scratch, 200_000_000)

    def theirs() -> None:
        with open(scratch / "theirs.csv", "w") as out:
            csv.writer(out).writerows(record.values() for record in dbfread.DBF(table))

    command = [binary, "convert", table, "-o", scratch / "ours.csv", "--overwrite"]
    ours, peer = median(lambda: subprocess.run(command, check=True, capture_output=True)), median(theirs, 1)
    size = table.stat().st_size / 1e6
    print(f"dbf, {size:.0f} MB: {ours:.2f} s, {size / ours:.0f} MB/s; dbfread {peer:.1f} s, {peer / ours:.0f}x")


def race_spark(source: Path) -> None:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "ui.enabled": "false"}
    settings["ui.showConsoleProgress"] = "false"
    spark = (
        SparkSession.builder.master("local[2]").config(map={f"spark.{k}": v for k, v in settings.items()}).getOrCreate()
    )
    readers = {
        "flatwater": lambda: spark.read.format("flatwater").option("columns", "id:int,body:text").load(str(source)),
        "multiLine": lambda: spark.read.csv(
            str(source), "id long, body string", header=True, multiLine=True, escape='"'
        ),
    }
    totals = [functions.count("*"), functions.sum("id"), functions.sum(functions.octet_length("body"))]
    # This first run warms both up, too.
    assert len({tuple(read().agg(*totals).first()) for read in readers.values()}) == 1
    ours, peer = (median(lambda read=read: read().agg(*totals).first()) for read in readers.values())
    tasks = readers["flatwater"]().rdd.getNumPartitions()
    print(f"spark: {ours:.2f} s in {tasks} tasks; multiLine {peer:.2f} s, {peer / ours:.2f}x")
    spark.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--binary", default="target/release/flatwater")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        race_dbf(args.binary, Path(scratch))
    race_spark(args.data.resolve() / "reviews.csv")


if __name__ == "__main__":
    main()
