"""A Reader's lifetime: threads that share it, forks, its resources, and sources that can be read only once."""

import concurrent.futures
import io
import multiprocessing
import os
import threading
import time

import flatwater
import pyarrow as pa
import pytest

ROW_COUNT = 200_000


@pytest.fixture
def large_csv(tmp_path):
    path = tmp_path / "large.csv"
    path.write_text("id,name\n" + "".join(f"{index},some text\n" for index in range(ROW_COUNT)))
    return path


def count_rows(batches):
    return sum(map(len, batches))


def run_in_forked_child(function):
    """Returns what `function` returns in a forked child, or the name of the exception that it raises there."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def send_result():
        try:
            sender.send(function())
        except Exception as error:
            sender.send(type(error).__name__)

    child = context.Process(target=send_result)
    child.start()
    try:
        assert receiver.poll(60), "the child is blocked"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


def test_threads_share_an_iterator(large_csv):
    for _ in range(5):
        batches = iter(flatwater.read(large_csv, chunk_size="64KiB"))
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(count_rows, [batches] * 4)) == ROW_COUNT


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_reads_a_reader_from_its_start(large_csv):
    reader = flatwater.read(large_csv, chunk_size="64KiB")
    assert run_in_forked_child(lambda: count_rows(reader)) == ROW_COUNT
    assert count_rows(reader) == ROW_COUNT


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_cannot_continue_an_iterator(large_csv):
    batches = iter(flatwater.read(large_csv, chunk_size="64KiB"))
    assert run_in_forked_child(lambda: count_rows(batches)) == "UsageError"
    assert count_rows(batches) == ROW_COUNT


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts the entries of /proc")
@pytest.mark.parametrize("consume", [list, pa.table])
def test_finished_readers_release_threads_and_descriptors(consume, tmp_path):
    def count_resources():
        return len(os.listdir("/proc/self/task")) + len(os.listdir("/proc/self/fd"))

    (tmp_path / "in.csv").write_text("id,name\n1,a\n")
    consume(flatwater.read(tmp_path / "in.csv"))
    limit = count_resources() + 10
    readers = [flatwater.read(tmp_path / "in.csv") for _ in range(30)]
    assert count_resources() > limit
    for reader in readers:
        consume(reader)
    deadline = time.monotonic() + 30
    while count_resources() > limit and time.monotonic() < deadline:
        time.sleep(0.02)
    assert count_resources() <= limit
    assert [reader.summary["rows_written"] for reader in readers] == [1] * 30


def test_a_second_read_of_a_pipe_is_an_error(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    threading.Thread(target=fifo.write_text, args=("id,name\n1,a\n",)).start()
    read_end, write_end = os.pipe()
    with open(write_end, "w") as writer:
        writer.write("id,name\n1,a\n")
    for source in [fifo, f"/dev/fd/{read_end}"]:
        reader = flatwater.read(source)
        assert pa.table(reader).to_pylist() == [{"id": 1, "name": "a"}]
        with pytest.raises(flatwater.UsageError):
            pa.table(reader)
    os.close(read_end)


def test_an_open_file_is_not_a_list_of_paths(large_csv):
    with pytest.raises(TypeError):
        flatwater.count(io.StringIO(str(large_csv)))
    with open(large_csv) as file, pytest.raises(TypeError):
        flatwater.count(file)
