"""Links an object with the driver, and runs it under qemu-user."""

from dataclasses import dataclass
from functools import cache, lru_cache

from . import elf, shim, tools
from .programs import BUFFER_ADDRESS, Input, Program

# The page after the buffer, as in driver.c.
DEVICE_ADDRESS = BUFFER_ADDRESS + 4096

# The driver's lines that come before those of the inputs.
PRELUDE = ("as loaded", "in the constructors and destructors")


@dataclass(frozen=True)
class Run:
    """A line for each input, and the exit code. A run that dies or hangs has fewer lines."""

    lines: list[str]
    code: int


@cache
def _driver(target: str) -> bytes:
    options = ["-O1", "-ffreestanding", "-fno-pic", "-fno-stack-protector", "-Wall", "-Werror", "-c"]
    source = str(tools.PACKAGE / "driver.c")
    return tools.tool(["clang-22", f"--target={tools.triple(target)}", *options, source, "-o", "-"])


@cache
def _shim(program: Program, target: str) -> bytes:
    view = elf.read(tools.llc(program.text, target, "-filetype=obj"))
    return tools.llc(shim.write(program, view), target, "-filetype=obj")


class LinkError(Exception):
    """lld did not accept the object."""


# Most mutants that pass compile to the same bytes as their seed.
@lru_cache(maxsize=256)
def execute(code: bytes, program: Program, target: str, inputs: tuple[Input, ...]) -> Run:
    objects = {"driver.o": _driver(target), "shim.o": _shim(program, target), "side.o": code}
    with tools.scratch() as folder:
        for name, contents in objects.items():
            (folder / name).write_bytes(contents)
        link = ["ld.lld-22", "--threads=1", f"--defsym=device={DEVICE_ADDRESS}", *objects, "-o", "program"]
        try:
            tools.tool(link, folder=folder)
        except tools.ToolError as error:
            raise LinkError(str(error)) from error
        given = b"".join(it.pack() for it in inputs)
        done = tools.run([f"qemu-{target}", "program"], given, seconds=2, folder=folder)
    return Run(done.stdout.decode(errors="replace").splitlines(), done.code)
