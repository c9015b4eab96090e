"""Other engines read Flatwater's Parquet files value by value."""

import math
from dataclasses import dataclass
from datetime import timezone
from pathlib import Path

import duckdb
import fastparquet
import flatwater
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from fastparquet.cencoding import NumpyIO, ThriftObject
from fastparquet.parquet_thrift import Encoding, PageType
from random_tables import generate_table, write_csv

# The seed, the number of columns, the number of rows, and the job's options.
JOBS = {
    "one_row": (1, 11, 1, {}),
    "one_thread": (2, 21, 5_000, {"threads": 1}),
    "many_threads": (3, 51, 20_000, {"threads": 16}),
    "small_chunks": (4, 51, 8_000, {"threads": 32, "chunk_size": "16KiB"}),
    "wide": (5, 401, 600, {"threads": 8}),
    "long": (6, 11, 120_000, {"threads": 4, "memory": "64MiB"}),
    "rolled": (7, 21, 9_000, {"threads": 8, "roll_rows": 2_500}),
    "zstd": (8, 11, 3_000, {"out_compression": "zstd"}),
}


@dataclass
class WrittenTable:
    columns: list
    source: Path
    options: dict
    paths: list

    def write(self, output_directory):
        output_directory.mkdir()
        flatwater.convert(self.source, output_directory / "table.parquet", **self.options)
        return sorted(map(str, output_directory.glob("*.parquet")))


@pytest.fixture(scope="module", params=JOBS)
def table(request, tmp_path_factory):
    seed, column_count, row_count, options = JOBS[request.param]
    columns, directory = generate_table(seed, column_count, row_count), tmp_path_factory.mktemp(request.param)
    write_csv(columns, directory / "in.csv")
    types = ",".join(f"{column.name}:{column.type}" for column in columns)
    written = WrittenTable(columns, directory / "in.csv", {"columns": types, **options}, [])
    written.paths = written.write(directory / "out")
    return written


def make_comparable(value):
    """Makes NaN equal itself, and -0.0 differ from 0.0."""
    return repr(value) if isinstance(value, float) else value


def assert_same_values(column, actual, expected, is_equal=lambda a, b: make_comparable(a) == make_comparable(b)):
    pairs = enumerate(zip(actual, expected, strict=True))
    mismatches = [(index, *pair) for index, pair in pairs if not is_equal(*pair)]
    assert not mismatches, f"{len(mismatches)} wrong in {column.name}:{column.type}, such as {mismatches[0]}"


def assert_same_table(arrow_table, table):
    assert arrow_table.column_names == [column.name for column in table.columns]
    arrow_table = arrow_table.sort_by("id")
    for column in table.columns:
        assert_same_values(column, arrow_table[column.name].to_pylist(), column.values)


def test_pyarrow_reads_every_value(table):
    assert_same_table(pq.read_table(table.paths), table)


def test_duckdb_reads_every_value(table):
    assert_same_table(duckdb.read_parquet(table.paths).to_arrow_table(), table)


def test_polars_reads_every_value(table):
    assert_same_table(pl.read_parquet(table.paths).to_arrow(), table)


def test_spark_reads_every_value(table, spark):
    assert_same_table(spark.read.parquet(*table.paths).toArrow(), table)


def is_equal_in_pandas(actual, expected):
    """fastparquet gives NaN for a null float, floats for decimals, and zoneless timestamps for dates and instants."""
    if pd.isna(actual) or pd.isna(expected):
        return pd.isna(actual) and pd.isna(expected)
    if isinstance(actual, pd.Timestamp):
        return actual == pd.Timestamp(expected).tz_localize(None)
    return math.isclose(actual, expected, rel_tol=1e-14) if isinstance(actual, float) else actual == expected


def test_fastparquet_reads_every_value(table):
    frame = pd.concat(fastparquet.ParquetFile(path).to_pandas() for path in table.paths)
    for column in table.columns:
        assert_same_values(column, frame[column.name].tolist(), column.values, is_equal_in_pandas)


def read_page_headers(file_bytes, chunk):
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    pages = NumpyIO(file_bytes[start : start + chunk.total_compressed_size])
    while pages.tell() < chunk.total_compressed_size:
        header = ThriftObject.from_buffer(pages, "PageHeader")
        pages.seek(header.compressed_page_size, 1)
        yield header


def test_dictionary_pages_precede_plain_pages(table):
    """Spark decodes a dictionary-encoded page wrongly if a page of another encoding precedes it."""
    for path in table.paths:
        file_bytes, metadata = Path(path).read_bytes(), fastparquet.ParquetFile(path).fmd
        assert metadata.version == 1
        for chunk in (column.meta_data for group in metadata.row_groups for column in group.columns):
            headers = list(read_page_headers(file_bytes, chunk))
            has_dictionary = headers[0].type == PageType.DICTIONARY_PAGE
            encodings = [header.data_page_header.encoding for header in headers[has_dictionary:]]
            encoded_count = encodings.count(Encoding.RLE_DICTIONARY) if has_dictionary else 0
            assert encodings == [Encoding.RLE_DICTIONARY] * encoded_count + [Encoding.PLAIN] * (
                len(encodings) - encoded_count
            )


def test_statistics_bound_every_row_group(table):
    for file in map(pq.ParquetFile, table.paths):
        for group_index in range(file.num_row_groups):
            group = file.read_row_group(group_index)
            for index, column in enumerate(table.columns):
                statistics = file.metadata.row_group(group_index).column(index).statistics
                values = [value for value in group[column.name].to_pylist() if value is not None]
                assert statistics.null_count == group.num_rows - len(values), column.name
                if values and not any(value != value for value in values):
                    assert statistics.min <= min(values) and max(values) <= statistics.max, column.name


def test_the_same_job_writes_the_same_bytes(table, tmp_path):
    for run_index in range(2):
        paths = table.write(tmp_path / str(run_index))
        for path, first_path in zip(paths, table.paths, strict=True):
            assert Path(path).read_bytes() == Path(first_path).read_bytes()


@pytest.mark.parametrize("repeated_count", [0, 3_000, 90_000, 300_000])
def test_text_that_turns_distinct_keeps_one_encoding(repeated_count, tmp_path):
    """fastparquet reads the PLAIN pages of a text column as nulls if the column also has dictionary-encoded pages."""
    values = [f"status {index % 7}" for index in range(repeated_count)]
    values += [f"comment {index * 9 // 10}" for index in range(150_000)]
    (tmp_path / "in.csv").write_text("\n".join(["text", *values, ""]))
    flatwater.convert(tmp_path / "in.csv", path := str(tmp_path / "out.parquet"), memory="64MiB", chunk_size="16KiB")
    assert fastparquet.ParquetFile(path).to_pandas()["text"].tolist() == values
    assert pq.read_table(path)["text"].to_pylist() == values


def test_engines_filter_floats_beside_nan_correctly(tmp_path, spark):
    (tmp_path / "in.csv").write_text("x\n1.5\nNaN\n-2.5\n")
    flatwater.convert(tmp_path / "in.csv", path := str(tmp_path / "out.parquet"))
    assert duckdb.sql(f"SELECT count(*) FROM '{path}' WHERE x > 10").fetchall() == [(1,)]
    assert pl.scan_parquet(path).filter(pl.col("x") > 10).collect().height == 1
    assert spark.read.parquet(path).where("x > 10").count() == 1


def test_spark_reads_a_file_with_inferred_times_of_day(tmp_path, spark):
    (tmp_path / "in.csv").write_text("opens,at\n09:30:00,2026-01-01T00:00:00Z\n")
    flatwater.convert(tmp_path / "in.csv", path := str(tmp_path / "out.parquet"))
    (row,) = spark.read.parquet(path).toArrow().to_pylist()
    assert (row["opens"], row["at"].astimezone(timezone.utc).year) == ("09:30:00", 2026)
