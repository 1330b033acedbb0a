"""The command as a real process: imports, signals, pipes, redirections and locales."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

BOOTJACK = [sys.executable, "-m", "bootjack"]
MEAN = ["stat", "d.csv", "mean", "y", "--seed", "1"]
DATA = "y,g\n" + "".join(f"{i * i % 17},{'é日'[i % 2]}\n" for i in range(40))
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text(DATA, "utf-8")


def call(words, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*BOOTJACK, *words], **streams | options, check=False)


def complaints(stderr):
    return [line for line in stderr.splitlines() if b"is compiling" not in line]


@pytest.mark.parametrize("words", [["--help"], ["logit", "--help"], [*MEAN, "--level", "95"]])
def test_help_and_usage_errors_import_nothing_slow(words):
    done = call(words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "numba"}


@posix
def test_ctrl_c_ends_a_run_quietly():
    words = ["linear", "d.csv", "y ~ g", "-B", "20000000", "--checkpoint", "c", "--workers", "2"]
    with subprocess.Popen(
        [*BOOTJACK, *words],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (Path("c").exists() and os.stat("c").st_size > 10**4):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert not complaints(process.stderr.read())
    assert process.returncode == -signal.SIGINT


@posix
def test_ctrl_c_leaves_no_half_written_file():
    code = """if True:
        import signal
        from bootjack.saving.files import replacing
        from bootjack.cli import terminal
        terminal.take_over()
        with terminal.tidy_on_interrupt(), replacing("out"):
            signal.raise_signal(signal.SIGINT)
    """
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")
    assert os.listdir() == ["d.csv"]


@posix
def test_a_closed_pipe_is_quiet_and_files_are_still_written():
    reader, writer = os.pipe()
    os.close(reader)
    done = call([*MEAN, "--plot", "p.png"], stdout=writer)
    os.close(writer)
    assert (done.returncode, complaints(done.stderr)) == (0, [])
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("encoding", "form", "wanted"),
    [
        ("ascii", "table", [b"+/-", rb"[\xe9]", rb"[\u65e5]"]),
        ("cp1252", "csv", ["[é]".encode(), "[日]".encode()]),
    ],
)
def test_any_locale_can_print(encoding, form, wanted):
    words = [*MEAN, "--compare", "g", "--implied-prior", "mean(y)[é]", "--format", form]
    done = call(words, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert done.returncode == 0, done.stderr
    assert all(each in done.stdout for each in wanted)


@pytest.mark.parametrize(
    ("stream", "path", "mode", "words", "message"),
    [
        ("stdin", "d.csv", "rb", ["stat", "-", "mean", "y", "--save", "d.csv"], b"the input"),
        ("stdout", "d.csv", "ab", MEAN, b"The input is also the standard output"),
        ("stdout", "r.html", "wb", [*MEAN, "--report", "r.html"], b"the standard output"),
    ],
)
def test_redirections_do_not_hide_a_clash(stream, path, mode, words, message):
    with open(path, mode) as file:
        done = call(words, **{stream: file})
    assert done.returncode == 2
    assert message in done.stderr
    assert Path("d.csv").read_text("utf-8") == DATA


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_a_small_job_runs_under_a_memory_cap():
    capped = ["sh", "-c", 'ulimit -v 1700000 && exec "$@"', "sh", *BOOTJACK, *MEAN]
    few_threads = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [*capped, "--report", "r.html"], capture_output=True, env=few_threads, check=False
    )
    assert (done.returncode, complaints(done.stderr)) == (0, [])
