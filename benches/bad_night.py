"""Times Flatwater against a faulty bucket, and measures its memory in a small container.

python benches/bad_night.py DATA --binary target/release/flatwater
"""

import argparse
import contextlib
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def bucket(server: Path, root: Path, *faults: str) -> Iterator[dict[str, str]]:
    """The environment that points at a slow bucket for each folder of `root`."""
    process = subprocess.Popen([server, root, *faults], stdout=subprocess.PIPE, text=True)
    assert process.stdout
    endpoint = f"http://127.0.0.1:{process.stdout.readline().strip()}"
    try:
        keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1"}
        yield {**keys, "AWS_ENDPOINT_URL": endpoint}
    finally:
        process.kill()
        process.wait()


def measure(command: list[str], env: dict[str, str]) -> tuple[float, int]:
    """Seconds and peak MiB, with 128 open files allowed if the command has a budget."""

    def limit() -> None:
        if "--memory" in command:
            resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet, preexec_fn=limit)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss >> 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--binary", required=True)
    arguments = parser.parse_args()
    binary, orders = os.path.abspath(arguments.binary), arguments.data.resolve() / "orders.csv"
    with tempfile.TemporaryDirectory() as scratch:
        root, server = Path(scratch, "buckets"), Path(scratch, "slow_s3")
        source = Path(__file__).with_name("slow_s3.rs")
        subprocess.run(["rustc", "-O", "--edition", "2024", source, "-o", server], check=True)
        (root / "data").mkdir(parents=True)
        for number in range(10):
            (root / "data" / f"{number}.csv").symlink_to(orders)
        count = [binary, "count", "s3://data/0.csv"]
        for name, faults in [
            ("no faults", []),
            ("3% of downloads hang for 40 s", ["--stall", "0.03", "--stall-s", "40"]),
            ("20% throttled and 10% cut", ["--throttle", "0.2", "--reset", "0.1"]),
        ]:
            with bucket(server, root, *faults) as env:
                times = [measure(count, env)[0] for _ in range(5)]
            print(f"count, {name}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s", flush=True)
        with bucket(server, root) as env:
            for store, folder in [("disk", f"{root}/out"), ("bucket", "s3://out")]:
                for copies in [1, 10]:
                    (root / "out").mkdir()
                    sources = [f"s3://data/{number}.csv" for number in range(copies)]
                    split = [binary, "split", *sources, "-o", folder + "/{store}.csv", "--memory", "64MiB"]
                    seconds, peak = measure(split, env)
                    print(f"5,000 values to {store}, {copies} x 432 MB: {seconds:.2f} s, {peak} MiB", flush=True)
                    shutil.rmtree(root / "out")


if __name__ == "__main__":
    main()
