"""What features.py times: one case for each feature, and for each odd shape of input."""

import struct
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import inputs
from inputs import NAMES, WIDTHS, WORDS, altered, damaged, delimited, encoded, endless, lines, plain, with_column

HERE = Path(__file__).resolve().parent
TYPES = "id:int,booked:date,seen:timestamp,weight:float,fee:decimal(12,2),pieces:int,paid:bool"
FIXED = {"widths": ",".join(map(str, WIDTHS)), "names": ",".join(NAMES)}


@dataclass(frozen=True)
class Case:
    input: inputs.Maker = plain
    options: dict[str, Any] = field(default_factory=dict)
    # A name with braces makes it a split. `None` counts, and `arrow` takes batches where the interface has them.
    output: str | None = "out.csv"
    # Where the input is read from and the output is written to: disk, stdin, http or s3.
    source: str = "disk"
    store: str = "disk"
    # Whether all of the input's rows are written.
    keeps_rows: bool = True
    # It is never made larger than this.
    largest: int = 10**12


def case(input: inputs.Maker = plain, **options: Any) -> Case:
    return Case(input, options)


def to(output: str | None, **options: Any) -> Case:
    return Case(options=options, output=output)


def typed(column: str, kind: str, spell: Any = str, **options: Any) -> Case:
    return case(with_column(column, spell), columns=f"{column}:{kind}", **options)


def around(head: bytes = b"", tail: bytes = b"") -> inputs.Maker:
    return altered(plain, lambda it: replace(it, head=head + it.head, tail=tail))


def files(most: int, least_size: int) -> inputs.Maker:
    return altered(plain, lambda it: replace(it, suffix="", pack=inputs.in_files(most, least_size)))


def errors(percent: int) -> dict[str, Case]:
    def bad_value(row: list[str]) -> list[str]:
        return [*row[:7], "many", *row[8:]]

    ragged, skip = damaged(percent, lambda row: row[:-2]), {"on_error": "skip-row"}
    return {
        f"ragged-{percent}%": case(ragged, **skip),
        f"ragged-rejects-{percent}%": case(ragged, **skip, rejects="{out}/rejects.csv"),
        f"value-{percent}%": case(damaged(percent, bad_value), **skip, columns="pieces:int"),
        f"null-field-{percent}%": case(damaged(percent, bad_value, True), on_error="null-field", columns="pieces:int"),
    }


def day_first(day: str) -> str:
    return "/".join(reversed(day.split("-")))


def skewed(number: int, row: list[str]) -> list[str]:
    return [*row[:4], row[4] if number % 10 == 0 else "D0", *row[5:]]


def sorted_keys(number: int, row: list[str]) -> list[str]:
    return [*row[:4], f"D{number // 5000:02}", *row[5:]]


escaped = delimited(spell=lambda value: value.replace(",", "\\,"))
mixed = delimited(lambda number, row: ["H", *row[:4]] if number % 5 == 0 else ["I", *row[4:]])

GROUPS: dict[str, dict[str, Case]] = {
    "plain": {"convert": case(), "count": to(None), "batches": to("arrow", columns=TYPES)},
    "format": {
        "fixed": case(inputs.fixed("\n"), **FIXED),
        "fixed-bytes": case(inputs.fixed("", "cp1252"), **FIXED, record_length=sum(WIDTHS), encoding="cp1252"),
        "rdw": case(
            inputs.fixed("", "cp037", struct.pack(">H2x", sum(WIDTHS) + 4)),
            **FIXED,
            length_prefix="rdw",
            encoding="cp037",
        ),
        "mainframe": case(inputs.mainframe, job=str(HERE.parent / "examples/stock.toml")),
        "record-types": Case(
            altered(mixed, lambda it: replace(it, head=b"")), {"job": str(HERE / "mixed.toml")}, "{record_type}.csv"
        ),
        "dbf": case(inputs.dbf),
    },
    "codec": {name: case(make) for name, make in inputs.CODECS.items()},
    "encoding": {
        "windows-1252": case(encoded(plain, "cp1252"), encoding="windows-1252"),
        "cp850": case(encoded(plain, "cp850"), encoding="cp850"),
        "ebcdic": case(encoded(plain, "cp037"), encoding="cp037"),
        "utf-16": case(encoded(plain, "utf-16-le", b"\xff\xfe")),
        "utf-32": case(encoded(plain, "utf-32-le", b"\xff\xfe\0\0")),
        "shift-jis": case(encoded(inputs.foreign, "shift_jis"), encoding="shift_jis"),
        "gb18030": case(encoded(inputs.foreign, "gb18030"), encoding="gb18030"),
    },
    "dialect": {
        "tab": case(delimited(delimiter="\t")),
        "long-delimiter": case(delimited(delimiter="|~|"), delimiter="|~|"),
        "record-end": case(delimited(end="\x1e"), record_end="\\x1e"),
        "escape": case(escaped, escape="\\"),
        "postgres": case(
            delimited(delimiter="\t", spell=lambda v: v.replace(",", "\\n")), preset="postgres", header=True
        ),
        "single-quotes": case(delimited(spell=lambda v: f"'{v}'" if "," in v else v), quote="'"),
        "skip-space": case(delimited(delimiter=", "), skip_space=True),
        "trailing-delimiter": case(delimited(end=",\n"), trailing_delimiter=True),
        "loose-quotes": case(loose_quotes=True),
        "no-breaks-in-quotes": case(breaks_in_quotes=False),
        "null": case(with_column("weight", lambda v: "NULL" if v.endswith("1") else v), null=["NULL"]),
        "empty-null": case(empty="null"),
        "short-rows": case(damaged(10, lambda row: row[:-1], True), allow_short_rows=True),
        "extra-columns": case(damaged(10, lambda row: [*row, "x"], True), ignore_extra_columns=True),
    },
    "layout": {
        "title": case(around(head=b"Shipments by depot\n\n")),
        "footer": case(around(tail=b"end of report\n"), footer_lines=1),
        "drop-lines": case(drop_lines=["^#"]),
        "keep-lines": Case(options={"keep_lines": ["ferry|barge"]}, keeps_rows=False),
        "stop-at": case(around(tail=b"END\n"), stop_at=["^END"]),
        "wrapped": case(inputs.wrapped, wrapped_lines=1),
        "paged": case(inputs.paged, page_lines=5, footer_lines=1),
    },
    "columns": {
        "select": case(select="remark,id,fee"),
        "union": case(files(20, 1000), union=True),
        "row-numbers": case(add="row"),
        "line-numbers": case(add="line"),
        "file-name": case(add="file"),
        "trim": case(trim="both"),
        "default": case(default="none"),
        "required": case(required=True),
        "max-length": case(max_length=60),
        "repeat": case(with_column("carrier", lambda v: "" if v.endswith("1") else v), repeat=True),
    },
    "type": {
        "int": typed("id", "int"),
        "float": typed("weight", "float"),
        "long-float": typed("weight", "float", lambda v: repr(float(v) / 7)),
        "exponent": typed("weight", "float", lambda v: f"{float(v):e}"),
        "decimal": typed("fee", "decimal(12,2)"),
        "wide-decimal": typed("fee", "decimal(38,10)"),
        "bool": typed("paid", "bool"),
        "date": typed("booked", "date"),
        "time": typed("seen", "time", lambda v: v[11:]),
        "timestamp": typed("seen", "timestamp"),
        "offset": typed("seen", "timestamptz", lambda v: v + "+02:00"),
        "time-zone": typed("seen", "timestamptz", time_zone="Asia/Tokyo"),
        "all": case(columns=TYPES),
        "infer": case(infer=True),
    },
    "mask": {
        "date": typed("booked", "date(dd/MM/yyyy)", day_first),
        "month-name": typed("booked", "date(d MMM yyyy)", lambda v: f"{v[8:].lstrip('0')} Oct {v[:4]}"),
        "timestamp": typed("seen", "timestamp(dd/MM/yyyy HH:mm:ss)", lambda v: day_first(v[:10]) + v[10:]),
        "decimal-comma": typed("fee", "decimal(12,2)", lambda v: v.replace(".", ","), decimal_mark=","),
        "number": typed("fee", "decimal(12,2)", lambda v: f"${float(v):,.2f}", number_mask="$#,##0.00"),
        "out-date": case(columns="booked:date", out_date_mask="dd.MM.yyyy"),
        "out-number": case(columns="fee:decimal(12,2)", out_number_mask="#,##0.00"),
    },
    "errors": {**errors(0), **errors(1), **errors(50), "skip-file": case(on_error="skip-file")},
    "output": {
        "tsv": to("out.tsv"),
        "jsonl": to("out.jsonl"),
        "typed-jsonl": to("out.jsonl", columns=TYPES),
        "xml": to("out.xml"),
        "fixed": to("out.txt", out_widths=FIXED["widths"]),
        "dbf": to("out.dbf"),
        "parquet": to("out.parquet"),
        "parquet-zstd": to("out.parquet", out_compression="zstd"),
        "parquet-quoted": Case(delimited(spell=inputs.quoted), {"columns": TYPES}, "out.parquet"),
        "arrow": to("out.arrow"),
        "gzip": to("out.csv.gz"),
        "zstd": to("out.csv.zst"),
        "quote-all": case(out_quoting="always"),
        "crlf": case(out_record_end="crlf"),
        "null": case(out_null="\\N"),
        "long-delimiter": case(out_delimiter="|~|"),
        "guard-formulas": case(guard_formulas=True),
        "windows-1252": case(out_encoding="windows-1252"),
        "utf-16": case(out_encoding="utf-16le"),
        "roll": case(roll_rows=100_000),
        "split": to("{carrier}.csv"),
        "split-two-keys": to("{carrier}/{paid}.csv"),
        "split-by-month": to("{booked:yyyy-MM}.csv"),
        "split-gzip": to("{carrier}.csv.gz"),
        "split-parquet": to("{carrier}.parquet"),
    },
    "store": {
        "stdin": Case(source="stdin"),
        "from-s3": Case(source="s3"),
        "from-http": Case(source="http"),
        "to-s3": Case(store="s3"),
    },
    "tuning": {"memory-64MiB": case(memory="64MiB"), "avx2": case(kernel="avx2"), "sse2": case(kernel="sse2")},
    "shape": {
        "one-column": case(lines(["code"], endless(lambda rng: [f"K{rng.randrange(10**6)}"]))),
        "10000-columns": case(
            lines(
                [f"c{n}" for n in range(10_000)], endless(lambda rng: [str(rng.randrange(999)) for _ in range(10_000)])
            )
        ),
        "1MB-fields": case(lines(["id", "text"], endless(lambda rng: ["7", ", ".join(rng.choices(WORDS, k=130_000))]))),
        "all-quoted": case(delimited(spell=inputs.quoted)),
        "crlf": case(delimited(end="\r\n")),
        "stray-quotes": case(delimited(lambda _, row: [*row[:9], '12" ' + row[9].replace(",", "")], spell=str)),
        "non-ascii": case(inputs.foreign),
        # Each quote stands between two separators, and most line ends are inside quotes and look like rows.
        "no-guess": case(lines(["a", "b"], endless(lambda rng: ["7", "\n" + f"{rng.randrange(999)},crate\n" * 400]))),
        "tiny-files": replace(case(files(100_000, 100)), largest=100_000_000),
        "sorted-keys": Case(
            altered(delimited(sorted_keys), lambda it: replace(it, pack=inputs.write_sorted)), output="{depot}.csv"
        ),
        "skewed-keys": Case(delimited(skewed), output="{depot}.csv"),
    },
}
CASES = {f"{group}/{name}": it for group, cases in GROUPS.items() for name, it in cases.items()}
