import os
import stat
import sys

import pytest

import bootjack as bj
from bootjack.saving.files import replacing, require_output

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes and pipes")


def write(path, content=b"new"):
    with replacing(path) as file:
        file.write(content)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write(path := tmp_path / "out", b"old")

    def interrupted():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


@posix
def test_an_input_is_not_overwritten_under_any_name(tmp_path):
    write(data := tmp_path / "data.csv", b"old")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    (tmp_path / "folder").symlink_to(tmp_path)
    for name in ("data.csv", "soft", "hard", "folder/data.csv"):
        with pytest.raises(bj.BootjackError, match="would overwrite the input"):
            require_output(tmp_path / name, ["-", data])
    assert data.read_bytes() == b"old"


@posix
def test_a_link_is_followed_and_a_private_file_stays_private(tmp_path):
    write(path := tmp_path / "out", b"old")
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write(link)
    assert link.is_symlink()
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write(pipe)
    assert os.read(reader, 10) == b"new"
    os.close(reader)


def test_an_impossible_path_is_explained(tmp_path):
    for path, cause in [(tmp_path, "is a folder"), (tmp_path / "a/b", "not exist"), (3, "name of")]:
        with pytest.raises(bj.BootjackError, match=cause):
            write(path)


def test_python_replaces_neither_a_data_file_nor_a_run_with_a_report(tmp_path):
    boot = bj.Bootstrap.from_replicates(range(100), estimate=50)
    write(data := tmp_path / "visits.CSV.gz", b"old")
    for output in (boot.save, boot.report):
        with pytest.raises(bj.BootjackError, match="would overwrite a data file"):
            output(data)
    boot.save(run := tmp_path / "run")
    with pytest.raises(bj.BootjackError, match="holds a saved run"):
        bj.load(run).report(run)
    bj.load(run).save(run)
    assert data.read_bytes() == b"old"
