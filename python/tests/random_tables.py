"""Seeded random tables, as Python values and as CSV."""

import csv
import math
import random
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

SPECIAL_FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf, 5e-324, 1.7976931348623157e308]
SPECIAL_INTEGERS = [0, -1, 2**31, -(2**63), 2**63 - 1]


def generate_text(rng):
    length = rng.choice([1, 4, 12, 12, 80])
    return "t" + "".join(rng.choices('abcxyz019 ,"\né漢😀', k=length))


def generate_timestamp(rng):
    return datetime(1950, 1, 1) + timedelta(microseconds=rng.randrange(4 * 10**15))


def make_decimal_generator(precision, scale):
    def generate_decimal(rng):
        limit = 10 ** rng.randint(1, precision)
        return Decimal(f"{rng.randrange(1 - limit, limit)}e-{scale}")

    return generate_decimal


GENERATORS = {
    "text": generate_text,
    "int": lambda rng: rng.choice(SPECIAL_INTEGERS) if rng.random() < 0.01 else rng.randrange(-(10**12), 10**12),
    "float": lambda rng: rng.choice(SPECIAL_FLOATS) if rng.random() < 0.01 else rng.gauss(0, 1e6),
    "decimal(9,2)": make_decimal_generator(9, 2),
    "decimal(18,4)": make_decimal_generator(18, 4),
    "decimal(38,10)": make_decimal_generator(38, 10),
    "bool": lambda rng: rng.random() < 0.5,
    "date": lambda rng: generate_timestamp(rng).date(),
    "timestamp": generate_timestamp,
    "timestamptz": lambda rng: generate_timestamp(rng).replace(tzinfo=timezone.utc),
}


@dataclass
class Column:
    name: str
    type: str
    values: list


def generate_values(rng, generate, row_count):
    """Alternates repeated and distinct values, so that dictionaries fill up at different rows in different columns."""
    pool = [generate(rng) for _ in range(rng.choice([1, 3, 200, 3000]))]
    null_share = rng.choice([0, 0, 0.05, 0.05, 0.9, 1])
    start, end = sorted(rng.choice([0, row_count, rng.randint(0, row_count)]) for _ in range(2))
    return [
        None if rng.random() < null_share else generate(rng) if start <= index < end else rng.choice(pool)
        for index in range(row_count)
    ]


def generate_table(seed, column_count, row_count):
    """The first column, `id`, is the row's index. The others cycle through the types."""
    rng, types = random.Random(seed), list(GENERATORS)
    table = [Column("id", "int", list(range(row_count)))]
    for index in range(column_count - 1):
        column_type = types[index % len(types)]
        table.append(Column(f"c{index}", column_type, generate_values(rng, GENERATORS[column_type], row_count)))
    return table


def format_value(value):
    if isinstance(value, date):
        return value.isoformat()
    return format(value, "f") if isinstance(value, Decimal) else value


def write_csv(table, path):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in table)
        writer.writerows(zip(*(map(format_value, column.values) for column in table), strict=True))
