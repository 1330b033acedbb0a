"""A first call that meets a bad compile cache, Ctrl-C or a fork. Each has a process of its own."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bootjack

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and resource limits")


def run(script, *arguments, **environment):
    call = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(
        call, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return done


KERNEL = """
from bootjack.compiled.jit import kernel

@kernel
def triple(x):
    return 3 * x

print(triple(14))
"""


@pytest.fixture
def compiles(tmp_path):
    """Runs a kernel, after some other code, and tells whether it had to be compiled."""

    def call(before=""):
        script = f"{before}\nimport sys; sys.path.insert(0, {str(tmp_path)!r}); import kernels"
        done = run(script, NUMBA_CACHE_DIR=str(tmp_path / "cache"), PYTHONDONTWRITEBYTECODE="1")
        assert done.stdout == "42\n"
        return "compiling" in done.stderr

    (tmp_path / "kernels.py").write_text(KERNEL)
    return call


def flipped(content):
    start = content.index(b"\x7fELF") + 64 if b"\x7fELF" in content else len(content) // 2
    return content[:start] + b"\xcc" * 200 + content[start + 200 :]


def test_a_damaged_cache_costs_one_compilation(compiles, tmp_path):
    assert compiles()
    for pattern, damage in [
        ("*.nbi", lambda _: b""),
        ("*.nbc", lambda c: c[:99]),
        ("*.nbc", flipped),
    ]:
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert compiles()
        assert not compiles()


@posix
def test_so_does_a_full_disk(compiles):
    assert compiles("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))")


def test_and_a_cache_that_cannot_be_written(compiles, tmp_path):
    compiles()
    (index,) = tmp_path.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert compiles()
    shutil.rmtree(tmp_path / "cache")
    for name in ("cache", "__pycache__"):  # a file in a folder's place stops even root
        (tmp_path / name).touch()
    assert compiles(f"import os; os.environ['XDG_CACHE_HOME'] = {str(tmp_path / 'cache')!r}")


def test_without_numbas_compiler_the_error_says_so():
    script = """
import bootjack as bj
try:
    bj.bootstrap([1, 2, 3], "mean")
except bj.BootjackError as error:
    print(error)
"""
    assert "Unset NUMBA_DISABLE_JIT" in run(script, NUMBA_DISABLE_JIT="1").stdout


FIRST_CALL = """
import os, signal, sys, threading, time
import bootjack as bj

def call():
    data = {"y": [0, 1, 0, 1, 1, 0], "x": [1, 2, 3, 4, 5, 6]}
    mean = bj.bootstrap(data, bj.stats.mean("x"), n_resamples=64, rng=1)
    return str(mean) + str(bj.logit("y ~ x", data).bootstrap(n_resamples=64, rng=1))

def on_importing(module, act):
    waiting = [act]
    def hook(event, arguments):
        if event == "import" and arguments[0] == module and waiting:
            waiting.pop()()
    sys.addaudithook(hook)
"""
MIDWAY = ["numpy.linalg", "numba.core.cpu", "numba.np.arraymath", "formulaic.parser"]


@posix
@pytest.mark.parametrize("module", MIDWAY)
def test_ctrl_c_in_the_first_call_leaves_the_interpreter_usable(module):
    script = """
on_importing(sys.argv[1], lambda: signal.raise_signal(signal.SIGINT))
try:
    call()
except KeyboardInterrupt:
    print("stopped", sys.argv[1] in sys.modules, "Intercept" in call())
print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    assert run(start + FIRST_CALL + script, module).stdout == "stopped True True\nTrue\n"


FORK = """
thread = threading.Thread(target=work)
thread.start()
assert inside.wait(200)
if not (child := os.fork()):
    signal.alarm(120)
    os._exit(0 if in_child() else 1)
leave.set()
print(os.waitpid(child, 0)[1])
"""


@posix
@pytest.mark.parametrize("module", MIDWAY[1:])
def test_a_child_forked_during_another_threads_first_call_finishes(module):
    script = """
inside, leave, work, in_child = threading.Event(), threading.Event(), call, call
on_importing(sys.argv[1], lambda: (inside.set(), time.sleep(0.2)))
"""
    assert run(FIRST_CALL + script + FORK, module).stdout == "0\n"


@posix
def test_a_child_forked_during_a_cached_property_finishes():
    script = """
import os, signal, threading
from bootjack.memo import cached_property
inside, leave = threading.Event(), threading.Event()

class Slow:
    @cached_property
    def value(self):
        return inside.is_set() or inside.set() or leave.wait()

work = in_child = lambda: Slow().value
"""
    assert run(script + FORK).stdout == "0\n"


def test_every_import_inside_a_function_is_uninterrupted():
    """The command is exempt: Ctrl-C ends it, and it never forks."""
    package = Path(bootjack.__file__).parent
    for file in set(package.rglob("*.py")) - set(package.glob("cli/*.py")):
        nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
        inner = {n for f in nodes if isinstance(f, ast.FunctionDef) for n in ast.walk(f)}
        blocks = [n for n in nodes if isinstance(n, ast.With)]
        safe = {n for b in blocks if "uninterrupted" in ast.unparse(b.items[0]) for n in b.body}
        assert not [n for n in inner - safe if isinstance(n, ast.Import | ast.ImportFrom)], file
