import json
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import pytest


def test_several_tasks_give_the_rows_of_the_command(spark, tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("id,text\n" + "".join(f'{n},"line\n{n},""quoted""\r\n"\n' for n in range(30_000)))
    frame = spark.read.format("flatwater").option("shards", 5).option("all_text", True).load(str(path))
    command = [sys.executable, "-m", "flatwater", "convert", path, "--to", "jsonl"]
    expected = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    assert frame.rdd.getNumPartitions() == 5
    assert [row.asDict() for row in frame.collect()] == expected


def test_every_type_reaches_spark(spark, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(
            "i;d;b;day;at;t;x\n1;1.50;true;2027-01-02;2027-01-02 03:04:05;07:08:09;y\n"
        )
    frame = spark.read.format("flatwater").option("drop", "x").load([str(tmp_path / "a.csv"), str(tmp_path / "b.csv")])
    row = (1, Decimal("1.50"), True, date(2027, 1, 2), datetime(2027, 1, 2, 3, 4, 5), "07:08:09.000000")
    assert [tuple(found) for found in frame.collect()] == [row, row]


def test_bad_data_fails_the_query(spark, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\nx\n")
    with pytest.raises(Exception, match="is not an int"):
        spark.read.format("flatwater").option("columns", "n:int").load(str(tmp_path)).collect()
