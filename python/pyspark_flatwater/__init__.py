"""`spark.read.format("flatwater")`, with one task for each shard of a plan. Spark 4 finds this module by its name."""

import json
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import flatwater
import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

# Spark's own partitions are of this size.
SHARD_BYTES = 128 << 20

# These are for each task, and a plan does not keep them.
TASK_OPTIONS = ("threads", "memory", "chunk_size", "read_ahead", "block_size", "temp_dir", "rejects", "summary")


class DefaultSource(DataSource):
    """Its options are Flatwater's. Without `shards`, there is one for each 128 MiB, and at least one a core."""

    @classmethod
    def name(cls) -> str:
        return "flatwater"

    @cached_property
    def _plan(self) -> str:
        options: dict[str, Any] = {key: value for key, value in self.options.items() if key not in TASK_OPTIONS}
        paths = [*json.loads(options.pop("paths", "[]")), *filter(None, [options.pop("path", None)])]
        # A task runs in another folder.
        sources = [path if "://" in path else os.path.abspath(path) for path in paths] or None
        if "shards" not in options:
            size = sum(file["size"] for file in json.loads(flatwater.plan(sources, shards=1, **options))["files"])
            options["shards"] = max(size // SHARD_BYTES + 1, min(os.cpu_count() or 1, size >> 22))
        return flatwater.plan(sources, **options)

    def _shards(self) -> list[int]:
        return [number for number, parts in enumerate(json.loads(self._plan)["shards"]) if parts]

    def schema(self) -> StructType:
        found = (pa.schema(flatwater.read(plan=self._plan, shard=shard, threads=1)) for shard in self._shards())
        fields: list[Any] = next(filter(len, found), [])
        # Spark has no type for a time of day.
        fields = [field.with_type(pa.string()) if pa.types.is_time(field.type) else field for field in fields]
        return from_arrow_schema(pa.schema(fields), prefer_timestamp_ntz=True)

    def reader(self, schema: StructType) -> DataSourceReader:
        options = {"threads": "1", **{key: value for key, value in self.options.items() if key in TASK_OPTIONS}}
        return ShardReader(self._plan, self._shards(), schema, options)


class ShardReader(DataSourceReader):
    def __init__(self, plan: str, shards: list[int], schema: StructType, options: dict[str, str]) -> None:
        self.plan = plan
        self.shards = shards
        self.schema = schema
        self.options = options

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(shard) for shard in self.shards or [0]]

    def read(self, partition: InputPartition) -> Iterator[Any]:
        schema = to_arrow_schema(self.schema, timezone="UTC")
        for batch in filter(len, flatwater.read(plan=self.plan, shard=partition.value, **self.options)):
            rows = pa.record_batch(batch).select(schema.names)
            yield rows if rows.schema == schema else rows.cast(schema)
