import json
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import flatwater
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

ROWS = [
    {"id": 1, "zip": "00501", "price": Decimal("1.50"), "day": date(2027, 1, 2), "note": "a,\nb"},
    {"id": 2, "zip": "90210", "price": None, "day": date(2027, 1, 3), "note": None},
]


@pytest.fixture
def orders(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text('id;zip;price;day;note\n1;00501;1.50;2027-01-02;"a,\nb"\n2;90210;;2027-01-03;\n')
    return path


def test_every_arrow_library_takes_a_reader(orders):
    reader = flatwater.read(orders)
    assert pa.table(reader).to_pylist() == ROWS
    assert reader.summary["rows_written"] == 2
    assert pl.DataFrame(reader).to_dicts() == ROWS
    assert duckdb.sql("FROM reader").fetchall() == [tuple(row.values()) for row in ROWS]
    assert list(pd.DataFrame.from_arrow(reader)["zip"]) == ["00501", "90210"]
    assert [row for batch in reader for row in pa.record_batch(batch).to_pylist()] == ROWS


def test_options_are_keywords(orders):
    table = pa.table(flatwater.read([orders], select=("id", "zip"), columns="id:text", limit=1, header=None))
    assert table.to_pylist() == [{"id": "1", "zip": "00501"}]
    assert pa.schema(flatwater.read(orders, columns=[{"name": "id", "type": "float"}], select="id")).types == [
        pa.float64()
    ]
    with pytest.raises(flatwater.UsageError, match="skip_lines"):
        flatwater.count(orders, skiplines=1)


def test_files_are_written_and_counted(orders, tmp_path):
    assert flatwater.count(orders) == 2
    assert flatwater.convert(orders, tmp_path / "all.parquet")["outputs"][0]["rows"] == 2
    assert pl.read_parquet(tmp_path / "all.parquet").to_dicts() == ROWS
    assert flatwater.split(orders, tmp_path / "out" / "{zip}.jsonl")["files_written"] == 2


def test_errors_are_typed_and_say_where(orders, tmp_path):
    with pytest.raises(flatwater.BadDataError) as raised:
        flatwater.read(orders, columns="note:int")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.file, error.line, error.column) == ("bad_value", str(orders), 2, "note")
    with pytest.raises(flatwater.UsageError, match="no file matches"):
        flatwater.count(tmp_path / "missing.csv")


def test_a_late_error_reaches_the_consumer(tmp_path):
    path = tmp_path / "late.csv"
    path.write_text("n\n" + "1\n" * 50_000 + "x\n")
    reader = flatwater.read(path, columns="n:int", chunk_size=1000)
    with pytest.raises(pa.ArrowException, match="line 50002"):
        pa.table(reader)
    with pytest.raises(flatwater.BadDataError):
        list(reader)


def test_warnings_go_to_the_logger(tmp_path, caplog):
    (tmp_path / "titled.csv").write_text("Monthly report\n\nid,name,qty\n1,a,2\n2,b,3\n")
    with caplog.at_level(logging.WARNING, "flatwater"):
        pa.table(flatwater.read(tmp_path / "titled.csv"))
    assert "--skip-lines" in caplog.text


def test_shards_are_read_or_written_and_committed(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("n,t\n" + "".join(f'{n},"a\n{n}"\n' for n in range(1000)))
    plan = flatwater.plan(path, tmp_path / "plan.json", shards=3)
    assert all(json.loads(plan)["shards"])
    assert pa.concat_tables(pa.table(flatwater.read(plan=plan, shard=n)) for n in range(3)) == pa.table(
        flatwater.read(path)
    )
    for shard in range(3):
        flatwater.convert(plan=tmp_path / "plan.json", shard=shard, output=tmp_path / "out" / "{shard}.csv")
    assert flatwater.commit(tmp_path / "plan.json")["rows_written"] == 1000


def test_the_gil_is_released(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Timer(0.2, pipe.write_text, ["a\n1\n"])
    writer.start()
    assert flatwater.count(pipe) == 1


@pytest.mark.parametrize(
    "call", ["flatwater.convert('-', 'out/a.csv')", "pyarrow.table(flatwater.read('-', all_text=True))"]
)
def test_ctrl_c_stops_a_job_and_leaves_nothing(call, tmp_path):
    script = f"import flatwater, pyarrow\ntry: {call}\nexcept Exception: print('caught')"
    child = subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE
    )
    child.stdin.write(b"a,b\n" + b"1,2\n" * 2_000_000)
    time.sleep(0.3)
    child.send_signal(signal.SIGINT)
    child.wait(20)
    assert b"KeyboardInterrupt" in child.stderr.read()
    assert list(tmp_path.iterdir()) == []


def test_the_command_is_installed(orders):
    command = Path(sys.executable).with_name("flatwater")
    assert subprocess.run([command, "count", orders], capture_output=True, text=True).stdout == "2\n"
    assert subprocess.run([command, "count", orders.with_name("missing")], capture_output=True).returncode == 2
