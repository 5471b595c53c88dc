"""Runs the outside programs, each within a limit on processor time."""

import contextlib
import resource
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

TARGETS = ("aarch64", "mipsel")
PACKAGE = Path(__file__).resolve().parent

# Only a program that sleeps meets the limit on wall time, however busy the machine is.
WALL_SECONDS = 900


class ToolError(Exception):
    """A tool did not accept its input."""


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: bytes
    stderr: str


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="mutate-") as folder:
        yield Path(folder)


def run(words: Sequence[str], given: bytes = b"", *, seconds: int, folder: Path | None = None) -> Finished:
    # Files, because a grandchild could hold a pipe open after its parent was killed.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(given)
        stdin.seek(0)
        with subprocess.Popen(words, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder) as child:
            with contextlib.suppress(ProcessLookupError):
                resource.prlimit(child.pid, resource.RLIMIT_CPU, (seconds, seconds))
            # A wait with a time-out would poll.
            watchdog = threading.Timer(WALL_SECONDS, child.kill)
            watchdog.start()
            try:
                child.wait()
            finally:
                watchdog.cancel()
        if child.returncode in (-signal.SIGINT, 128 + signal.SIGINT):
            raise KeyboardInterrupt
        stdout.seek(0)
        stderr.seek(0)
        return Finished(child.returncode, stdout.read(), stderr.read().decode(errors="replace"))


def tool(words: Sequence[str], given: bytes = b"", folder: Path | None = None) -> bytes:
    done = run(words, given, seconds=10, folder=folder)
    if done.code != 0:
        complaint = next((line for line in done.stderr.splitlines() if "error" in line.lower()), None)
        raise ToolError(complaint or f"{words[0]} ended with {done.code}")
    return done.stdout


def triple(target: str) -> str:
    return f"{target}-linux-gnu"


def opt(text: str, target: str, passes: str) -> str:
    words = ["opt-22", f"-mtriple={triple(target)}", f"-passes={passes}", "-S"]
    return tool(words, text.encode()).decode()


def llc(text: str, target: str, *options: str) -> bytes:
    # With a section to itself, a variable's alignment does not depend on its neighbours.
    words = ["llc-22", f"-mtriple={triple(target)}", "-O2", "-data-sections", *options, "-o", "-"]
    return tool(words, text.encode())


def assemble(text: str, target: str) -> bytes:
    return tool(["llvm-mc-22", f"-triple={triple(target)}", "-filetype=obj", "-o", "-"], text.encode())
