#!/usr/bin/env python3
"""Time every feature through the command, the Rust API and Python: features.py [CASE ...].

A CASE is a part of a name, such as `codec/` or `stray`. Each time is the best of several runs, in which the number of
rows is checked. The command is timed as a whole process, and the others around their one call.
"""

import argparse
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import inputs
import race
from cases import CASES, Case

HERE = Path(__file__).resolve().parent
RELEASE = HERE.parent / "target/release"
UNITS = {"KB": 10**3, "MB": 10**6, "GB": 10**9}

PYTHON_CALL = """
import json, sys, time, flatwater
action, options = sys.argv[1], json.loads(sys.argv[2])
start = time.perf_counter()
result = getattr(flatwater, action)(options.pop("sources"), **options)
rows = sum(len(batch) for batch in result) if action == "read" else result
rows = rows["rows_written"] if isinstance(rows, dict) else rows
print(json.dumps({"rows": rows, "seconds": time.perf_counter() - start}))
"""


def flags(options: dict[str, Any]) -> list[str]:
    words = []
    for key, value in options.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}={item}" for item in (value if isinstance(value, list) else [value])]
    return words


@dataclass
class Trial:
    """A case whose input has been written."""

    case: Case
    path: Path
    rows: int
    args: argparse.Namespace
    env: dict[str, str]

    @property
    def out(self) -> Path:
        return self.path.parent.with_name("out")

    def run(self, command: list[str]) -> tuple[float, subprocess.CompletedProcess[str]]:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        if self.case.source == "stdin":
            command = ["sh", "-c", 'cat "$0" | "$@"', str(self.path), *command]
        start = time.perf_counter()
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=self.args.limit)
        if done.returncode:
            raise RuntimeError(" ".join(done.stderr.split())[-300:])
        return time.perf_counter() - start, done

    def job(self) -> tuple[str, str, dict[str, Any]]:
        """The action, the source and the other options."""
        case, in_bucket = self.case, f"data/{self.path.name}"
        places = {"stdin": "-", "s3": f"s3://{in_bucket}", "http": f"{self.env['AWS_ENDPOINT_URL']}/{in_bucket}"}
        options = {k: v.replace("{out}", str(self.out)) if isinstance(v, str) else v for k, v in case.options.items()}
        action = {None: "count", "arrow": "read"}.get(case.output) or (
            "split" if "{" in str(case.output) else "convert"
        )
        if action in ("split", "convert"):
            options["output"] = f"{'s3://out' if case.store == 's3' else self.out}/{case.output}"
        return action, places.get(case.source, str(self.path)), options

    def command(self, *more: str) -> list[str]:
        action, source, options = self.job()
        if action == "read":
            action, options = "convert", {**options, "output": f"{self.out}/out.arrow"}
        return [self.args.binary, action, source, *flags(options), *more]

    def once(self, interface: str) -> float:
        if interface == "command":
            seconds, done = self.run(self.command())
            rows = int(done.stdout or re.findall(r"wrote (\d+) row", done.stderr)[0])
        else:
            action, source, options = self.job()
            program = [self.args.api] if interface == "rust" else [sys.executable, "-c", PYTHON_CALL]
            said = json.loads(self.run([*program, action, json.dumps({"sources": [source], **options})])[1].stdout)
            rows, seconds = said["rows"], said["seconds"]
        if self.case.keeps_rows and rows != self.rows:
            raise RuntimeError(f"{rows} rows, and not {self.rows}")
        return seconds

    def best(self, interface: str) -> float:
        """Of up to --runs runs, and of fewer once they have taken five seconds. A first run pays for fresh memory."""
        times = [self.once(interface)]
        while len(times) < self.args.runs and sum(times) < 5:
            times.append(self.once(interface))
        return min(times)

    def digest(self) -> str:
        """Of the output's rows, however they are quoted and in whatever files."""
        files = sorted(str(file) for file in self.out.rglob("*") if file.is_file() and file.suffix == ".csv")
        if "{" in str(self.case.output):
            return str(len(files)) + subprocess.check_output([self.args.binary, "count", str(self.out)], text=True)
        with subprocess.Popen([self.args.binary, "convert", *files], stdout=subprocess.PIPE) as child:
            assert child.stdout
            return hashlib.file_digest(child.stdout, "sha1").hexdigest()

    def peers(self) -> str:
        """Each peer's time for the same job, if its output is the same."""
        self.once("command")
        expected, cells = self.digest(), []
        job, dest = ("split-depot", self.out) if "{" in str(self.case.output) else ("copy", self.out / "out.csv")
        source = f"{self.path}/*.csv" if self.path.is_dir() else str(self.path)
        for peer in race.ALL[: 3 if job != "copy" else 4]:
            try:
                said = self.run([sys.executable, str(HERE / "peers.py"), peer, job, source, str(dest)])[1].stdout
                cells.append(
                    f"{peer} {json.loads(said)['seconds']:.2f} s" if self.digest() == expected else f"{peer} wrong"
                )
            except (RuntimeError, subprocess.SubprocessError) as error:
                cells.append(f"{peer} {'too slow' if isinstance(error, subprocess.TimeoutExpired) else 'failed'}")
        return ", ".join(cells)

    def scaling(self) -> str:
        """What a second thread gains, and the shares of one thread's time that go to steps that only one can do."""
        times = [min(self.run(self.command(f"--threads={n}"))[0] for _ in range(self.args.runs)) for n in (1, 2)]
        log = self.run(self.command("--threads=1", "-vv", "--log-format=json"))[1].stderr
        steps = [event for event in map(json.loads, log.splitlines()) if "ordered_ms" in event][-1]
        whole = steps["ordered_ms"] + steps["writing_ms"] + steps["parallel_ms"]
        shares = f"ordered {steps['ordered_ms'] / whole:.1%}, writing {steps['writing_ms'] / whole:.1%}"
        return f"two threads {times[0] / times[1]:.2f}x, {shares}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=[""])
    parser.add_argument("--sizes", default="1KB,10MB,1GB")
    parser.add_argument("--interfaces", default="command,rust,python")
    parser.add_argument("--binary", default=str(RELEASE / "flatwater"))
    parser.add_argument("--api", default=str(RELEASE / "examples/api"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--limit", type=float, default=60, help="seconds allowed for one run")
    parser.add_argument("--peers", action="store_true", help="also race the peers on each shape, at the last size")
    parser.add_argument("--scaling", action="store_true", help="also compare one thread with two, at the last size")
    args = parser.parse_args()
    sizes = {size: int(size[:-2]) * UNITS[size[-2:]] for size in args.sizes.split(",")}
    interfaces, has_failed, plain_pace = args.interfaces.split(","), False, None
    print(
        f"{'milliseconds':28}",
        *(f"{interface[:4] + ' ' + size:>10}" for size in sizes for interface in interfaces),
        "  cost",
    )
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as scratch,
        race.slow_bucket(Path(scratch), "--lifetime", "9000") as env,
    ):
        data = Path(scratch, "data")
        for name, case in CASES.items():
            if name != "plain/convert" and not any(part in name for part in args.cases):
                continue
            cells = []
            try:
                for size in sizes.values():
                    shutil.rmtree(data, ignore_errors=True)
                    data.mkdir()
                    made = case.input(min(size, inputs.BLOCK))
                    trial = Trial(case, *made.write(data, min(size, case.largest)), args, env)
                    times = [trial.best(interface) for interface in interfaces]
                    cells += [f"{1000 * seconds:10.1f}" for seconds in times]
                # The time for a byte at the last size, over that of the plain conversion.
                pace = times[0] / (trial.rows / made.rows * len(made.body))
                plain_pace = plain_pace or pace
                cells.append(f"{pace / plain_pace:5.1f}x")
                cells += [trial.peers()] if args.peers and name.startswith("shape/") else []
                cells += [trial.scaling()] if args.scaling else []
            except (RuntimeError, subprocess.SubprocessError) as error:
                cells.append(f"FAILED: {error}")
                has_failed = True
            print(f"{name:28}", *cells, flush=True)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
