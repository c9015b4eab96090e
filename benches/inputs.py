"""The inputs of features.py. Each is a head, a seeded block of up to 10 MB that is repeated, and a tail."""

import bz2
import datetime
import functools
import gzip
import lzma
import random
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow

BLOCK = 10_000_000
NAMES = ["id", "booked", "seen", "carrier", "depot", "weight", "fee", "pieces", "paid", "remark"]
WIDTHS = [9, 10, 19, 10, 6, 9, 10, 4, 5, 48]
WORDS = "crate dock ferry customs hold barge tariff manifest quay seal Zürich naïve rail tonnage berth".split()
FOREIGN = "貨物 港湾 通関 保留 運賃 груз порт таможня задержка тариф".split()

Row = list[str]


@dataclass(frozen=True)
class Input:
    head: bytes
    body: bytes
    # The rows in the body that a job keeps.
    rows: int
    tail: bytes = b""
    suffix: str = ".csv"
    # Writes the parts to a path, if not one after another.
    pack: Callable[[Path, list[bytes]], None] | None = None

    def write(self, folder: Path, size: int) -> tuple[Path, int]:
        """Returns the source, and how many rows it has."""
        path, copies = folder / f"input{self.suffix}", max(1, round(size / len(self.body)))
        (self.pack or write_parts)(path, [self.head, *[self.body] * copies, self.tail])
        return path, copies * self.rows


Maker = Callable[[int], Input]


def write_parts(path: Path, parts: Iterable[bytes]) -> None:
    with open(path, "wb") as file:
        file.writelines(parts)


@functools.cache
def shipments(size: int) -> list[Row]:
    """Rows that make about `size` bytes of CSV. One remark in twenty needs quotes."""
    rng, start = random.Random(7), datetime.datetime(2024, 1, 1)

    def row(number: int) -> Row:
        seen = start + datetime.timedelta(seconds=rng.randrange(60_000_000))
        remark = rng.choices(WORDS, k=rng.randrange(2, 6))
        remark[0] += "," * (rng.random() < 0.05)
        return [
            str(1_000_000 + number),
            str(seen.date() - datetime.timedelta(rng.randrange(30))),
            str(seen),
            f"carrier{rng.randrange(40)}",
            f"D{rng.randrange(3000)}",
            str(rng.randrange(1, 9_000_000) / 1000),
            f"{rng.randrange(100, 2_000_000) / 100:.2f}",
            str(rng.randrange(1, 900)),
            rng.choice(["true", "false"]),
            " ".join(remark),
        ]

    return [row(number) for number in range(size // 103 + 1)]


def quoted(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def as_needed(value: str) -> str:
    return quoted(value) if "," in value or '"' in value or "\n" in value else value


def delimited(
    change: Callable[[int, Row], Row] = lambda _, row: row,
    delimiter: str = ",",
    end: str = "\n",
    spell: Callable[[str], str] = as_needed,
    names: Row = NAMES,
) -> Maker:
    def make(size: int) -> Input:
        rows = [names, *(change(number, row) for number, row in enumerate(shipments(size)))]
        head, *body = [delimiter.join(map(spell, row)) + end for row in rows]
        return Input(head.encode(), "".join(body).encode(), len(body))

    return functools.cache(make)


def with_column(name: str, spell: Callable[[str], str]) -> Maker:
    at = NAMES.index(name)
    return delimited(lambda _, row: [*row[:at], spell(row[at]), *row[at + 1 :]])


def damaged(percent: int, harm: Callable[[Row], Row], is_kept: bool = False) -> Maker:
    def is_bad(number: int) -> bool:
        # The first rows are sound, so that the smallest input has some.
        return number > 2 and number * 37 % 100 < percent

    make = delimited(lambda number, row: harm(row) if is_bad(number) else row)
    return altered(make, lambda it: replace(it, rows=sum(is_kept or not is_bad(n) for n in range(it.rows))))


def altered(make: Maker, change: Callable[[Input], Input]) -> Maker:
    return lambda size: change(make(size))


def encoded(make: Maker, name: str, mark: bytes = b"") -> Maker:
    def recode(text: bytes) -> bytes:
        return text.decode().encode(name, "replace")

    return altered(make, lambda it: replace(it, head=mark + recode(it.head), body=recode(it.body)))


def framed(suffix: str, compress: Callable[[bytes], bytes]) -> Maker:
    """For the formats whose compressed pieces may follow each other."""

    def pack(path: Path, parts: list[bytes]) -> None:
        write_parts(path, map(functools.cache(compress), filter(None, parts)))

    return altered(plain, lambda it: replace(it, suffix=".csv" + suffix, pack=pack))


def arrow_codec(name: str) -> Callable[[bytes], bytes]:
    return lambda text: pyarrow.compress(text, name, asbytes=True)


def hadoop_snappy(text: bytes) -> bytes:
    blocks = [text[at : at + (256 << 10)] for at in range(0, len(text), 256 << 10)]
    pairs = zip(blocks, map(arrow_codec("snappy"), blocks), strict=True)
    return b"".join(struct.pack(">II", len(block), len(packed)) + packed for block, packed in pairs)


@functools.cache
def deflated(text: bytes) -> bytes:
    """Deflate blocks that any others may follow."""
    packer = zlib.compressobj(wbits=-15)
    return packer.compress(text) + packer.flush(zlib.Z_FULL_FLUSH)


def write_zlib(path: Path, parts: list[bytes]) -> None:
    checksum = functools.reduce(lambda so_far, part: zlib.adler32(part, so_far), parts, 1)
    write_parts(path, [b"\x78\x9c", *map(deflated, parts), b"\x03\x00", struct.pack(">I", checksum)])


def write_zip(path: Path, parts: list[bytes]) -> None:
    head, *bodies, _ = parts
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("input.csv", "w", force_zip64=True) as member:
            member.writelines([head, *bodies])


def in_files(most: int, least_size: int) -> Callable[[Path, list[bytes]], None]:
    def pack(path: Path, parts: list[bytes]) -> None:
        head, *bodies, _ = parts
        lines = bodies[0].splitlines(keepends=True)
        count = max(1, min(most // len(bodies), len(bodies[0]) // least_size))
        texts = [head + b"".join(lines[n * len(lines) // count : (n + 1) * len(lines) // count]) for n in range(count)]
        path.mkdir()
        for number, text in enumerate(texts * len(bodies)):
            (path / f"{number:06}.csv").write_bytes(text)

    return pack


def write_sorted(path: Path, parts: list[bytes]) -> None:
    head, *bodies, _ = parts
    write_parts(path, [head, *(body.replace(b",D", b",D%03d-" % n) for n, body in enumerate(bodies))])


def lines(names: Row, rows: Callable[[random.Random], Iterator[Row]]) -> Maker:
    def make(size: int) -> Input:
        body, length = [], 0
        for row in rows(random.Random(7)):
            body.append((",".join(map(as_needed, row)) + "\n").encode())
            length += len(body[-1])
            if length >= size:
                break
        return Input((",".join(names) + "\n").encode(), b"".join(body), len(body))

    return functools.cache(make)


def endless(row: Callable[[random.Random], Row]) -> Callable[[random.Random], Iterator[Row]]:
    return lambda rng: iter(lambda: row(rng), None)


def padded(row: Row) -> str:
    return "".join(value.ljust(width) for value, width in zip(row, WIDTHS, strict=True))


def fixed(end: str, encoding: str = "utf-8", prefix: bytes = b"") -> Maker:
    def make(size: int) -> Input:
        rows = shipments(size)
        return Input(
            b"", b"".join(prefix + (padded(row) + end).encode(encoding) for row in rows), len(rows), suffix=".dat"
        )

    return make


def mainframe(size: int) -> Input:
    """The record of examples/stock.toml."""

    def record(row: Row) -> bytes:
        price, pieces = row[6].replace(".", ""), f"{int(row[7]):05}"
        return (
            f"{row[4]:6}{row[3]:14}".encode("cp037")
            + bytes.fromhex(f"{price:0>7}c" + "".join(f"f{digit}" for digit in pieces[:4]) + f"c{pieces[4]}")
            + struct.pack(">h", int(row[7]))
            + bytes.fromhex(f"0{row[1].replace('-', '')}f")
        )

    rows = shipments(size)
    return Input(b"", b"".join(map(record, rows)), len(rows), suffix=".dat")


def dbf(size: int) -> Input:
    kinds = list(
        zip(NAMES, "NDCCCNNNLC", [9, 8, 19, 10, 6, 9, 10, 4, 1, 48], [0, 0, 0, 0, 0, 3, 2, 0, 0, 0], strict=True)
    )

    def record(row: Row) -> bytes:
        values = [
            row[0],
            row[1].replace("-", ""),
            *row[2:5],
            f"{float(row[5]):.3f}",
            *row[6:8],
            row[8][0].upper(),
            row[9],
        ]
        cells = (v.rjust(w) if k == "N" else v.ljust(w) for v, (_, k, w, _) in zip(values, kinds, strict=True))
        return (" " + "".join(cells)).encode("cp1252")

    def pack(path: Path, parts: list[bytes]) -> None:
        width = 1 + sum(kind[2] for kind in kinds)
        head = struct.pack("<4BIHH17xB2x", 3, 126, 1, 1, sum(map(len, parts)) // width, 33 + 32 * len(kinds), width, 3)
        fields = [struct.pack("11sc4xBB14x", name.encode(), k.encode(), w, d) for name, k, w, d in kinds]
        write_parts(path, [head, *fields, b"\r", *parts, b"\x1a"])

    rows = shipments(size)
    return Input(b"", b"".join(map(record, rows)), len(rows), suffix=".dbf", pack=pack)


def wrapped(size: int) -> Input:
    halves = [",".join(row[:5]) + ",\n" + ",".join(map(as_needed, row[5:])) + "\n" for row in shipments(size)]
    return replace(plain(size), body="".join(halves).encode())


def paged(size: int) -> Input:
    """Pages of a header, five records and a footer."""
    text, head = plain(size).body.splitlines(keepends=True), plain(size).head
    pages = [head + b"".join(text[at : at + 5]) + b"continued\n" for at in range(0, len(text) - 4, 5)]
    return Input(b"", b"".join(pages), 5 * len(pages))


plain = delimited()
foreign = lines(
    ["id", "title", "text"],
    endless(lambda rng: [str(rng.randrange(10**7)), *(" ".join(rng.choices(FOREIGN, k=k)) for k in (2, 10))]),
)
CODECS = {
    "gzip": framed(".gz", functools.partial(gzip.compress, compresslevel=6)),
    "zstd": framed(".zst", arrow_codec("zstd")),
    "lz4": framed(".lz4", arrow_codec("lz4")),
    "snappy": framed(".snappy", hadoop_snappy),
    "bzip2": framed(".bz2", bz2.compress),
    "xz": framed(".xz", functools.partial(lzma.compress, preset=1)),
    "zlib": altered(plain, lambda it: replace(it, suffix=".csv.deflate", pack=write_zlib)),
    "zip": altered(plain, lambda it: replace(it, suffix=".zip", pack=write_zip)),
}
