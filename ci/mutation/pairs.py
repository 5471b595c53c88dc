"""The four kinds of right pair: how each is made of a seed, put to Lockstep, and built by LLVM."""

import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from random import Random
from typing import ClassVar

from . import definedness, shim, tools, vocabulary
from .programs import Input, Program
from .tokens import MADE_UP, Mutation, mutate


class Side(IntEnum):
    SOURCE = 0
    TARGET = 1


Texts = tuple[str, str]


@dataclass(frozen=True)
class Pair(ABC):
    """`step` names what makes the target of the source."""

    program: Program
    target: str
    step: str
    seed: int

    kind: ClassVar[str]
    steps: ClassVar[dict[str, tuple[str, ...]]]
    # Whether a pass speaks of the symbols too, or only of what the functions do.
    covers_symbols: ClassVar[bool] = False
    input_count: ClassVar[int] = 128

    def __str__(self) -> str:
        return f"{self.kind} {self.program.name} on {self.target} ({self.step})"

    @cached_property
    def texts(self) -> Texts:
        return self._make()

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        return self.program.inputs(self.input_count, self.seed)

    def draw(self, random: Random) -> tuple[Side, Mutation]:
        # Fewer sources than targets, because a run can judge only some of them.
        side = Side.SOURCE if random.random() < 0.25 else Side.TARGET
        return side, self._mutate(self.texts[side], random)

    def stays_defined(self, mutation: Mutation) -> bool:
        """Whether the source surely has no undefined behaviour, poison or choice after this."""
        return False

    def cannot_be_read(self, mutation: Mutation) -> bool:
        """Whether the mutant holds the made-up word where a reader must not skip it."""
        return MADE_UP in mutation.new.split()

    def builds(self, text: str, side: Side) -> Iterator[tuple[str, bytes]]:
        """Objects that LLVM makes of one side, each with the tools' names. The plainest is first."""
        yield "llc", tools.llc(text, self.target, "-filetype=obj")
        # A false promise shows once the optimizer has relied on it, in the function or in its caller.
        optimized = tools.opt(text + shim.caller(self.program), self.target, "default<O2>")
        yield "opt -O2 and llc", tools.llc(optimized, self.target, "-filetype=obj")

    @abstractmethod
    def write(self, texts: Texts, folder: Path) -> list[str]:
        """Writes the files, and gives the arguments for Lockstep in that folder."""

    @abstractmethod
    def _make(self) -> Texts: ...

    @abstractmethod
    def _mutate(self, text: str, random: Random) -> Mutation: ...

    def _through_opt(self, passes: str) -> str:
        """With attributes and attachments written out where they apply, and no comments."""
        text = tools.opt(self.program.text, self.target, passes)
        for number, attributes in re.findall(r"^attributes (#\d+) = \{ (.*) \}$", text, re.MULTILINE):
            text = text.replace(f"attributes {number} = {{ {attributes} }}\n", "")
            text = attributes.join(re.split(rf"{number}\b", text))
        for number, node in re.findall(r"^(!\d+) = (!\{.*\})$", text, re.MULTILINE):
            text = node.join(re.split(rf"(?<=[a-z] ){number}\b", text))
        return re.sub(r" *;.*", "", text)


def _write(folder: Path, suffix: str, texts: Texts) -> list[str]:
    names = [f"before.{suffix}", f"after.{suffix}"]
    for name, text in zip(names, texts, strict=True):
        (folder / name).write_text(text)
    return names


def _all_lines(text: str) -> range:
    return range(text.count("\n"))


class Functions(Pair):
    """`@f` against itself or what opt makes of it, as `@src` and `@tgt` of one file."""

    kind = "ir"
    steps: ClassVar = dict.fromkeys(tools.TARGETS, ("verify", "instcombine<no-verify-fixpoint>,gvn"))

    def _make(self) -> Texts:
        source, target = self._through_opt("verify"), self._through_opt(self.step)
        context, old = self._split(source)
        return context + old, context + self._split(target)[1]

    @staticmethod
    def _split(text: str) -> Texts:
        [function] = re.findall(r"^define [^\n]*@f\(.*?^\}\n", text, re.MULTILINE | re.DOTALL)
        return text.replace(function, ""), function

    @cached_property
    def _context(self) -> str:
        return self._split(self.texts[Side.SOURCE])[0]

    def _region(self, text: str) -> range:
        return range(self._context.count("\n"), text.count("\n"))

    def _mutate(self, text: str, random: Random) -> Mutation:
        return mutate(text, self._region(text), vocabulary.IR, random)

    def stays_defined(self, mutation: Mutation) -> bool:
        return definedness.is_kept(mutation, self._region(mutation.text), definedness.IR)

    def write(self, texts: Texts, folder: Path) -> list[str]:
        _write(folder, "ll", texts)
        source, target = (
            re.sub(r"@f\b", name, text.removeprefix(self._context))
            for name, text in zip(("@src", "@tgt"), texts, strict=True)
        )
        (folder / "pair.ll").write_text(self._context + source + target)
        return ["check", "pair.ll"]


class Modules(Pair):
    """Two files, in which only what stands outside the functions' bodies changes."""

    kind = "module"
    steps: ClassVar = dict.fromkeys(tools.TARGETS, ("verify", "globaldce,function(instcombine<no-verify-fixpoint>)"))
    covers_symbols = True

    def _make(self) -> Texts:
        return self._through_opt("verify"), self._through_opt(self.step)

    def _mutate(self, text: str, random: Random) -> Mutation:
        return mutate(text, _all_lines(text), vocabulary.MODULE, random)

    def write(self, texts: Texts, folder: Path) -> list[str]:
        return ["check", *_write(folder, "ll", texts)]


class Passes(Pair):
    """llc's MIR before and after one of GlobalISel's passes."""

    kind = "mir"
    steps: ClassVar = {
        "aarch64": ("aarch64-prelegalizer-combiner", "legalizer", "aarch64-postlegalizer-combiner", "regbankselect"),
        "mipsel": ("mips-prelegalizer-combiner", "legalizer"),
    }

    def _make(self) -> Texts:
        before, after = (
            tools.llc(self.program.text, self.target, "-global-isel", "-simplify-mir", f"-stop-{when}={self.step}")
            for when in ("before", "after")
        )
        return before.decode(), after.decode()

    @staticmethod
    def _region(text: str) -> range:
        """The machine function, without the IR above it."""
        return range(text.split("\n").index("...") + 1, text.count("\n"))

    def _mutate(self, text: str, random: Random) -> Mutation:
        region = self._region(text)
        # The header has more lines than the body, and few of them mean anything.
        if random.random() < 0.7:
            region = range(text[: text.index("\nbody:")].count("\n") + 1, region.stop)
        return mutate(text, region, vocabulary.MIR, random)

    def stays_defined(self, mutation: Mutation) -> bool:
        return definedness.is_kept(mutation, self._region(mutation.text), definedness.MIR)

    def cannot_be_read(self, mutation: Mutation) -> bool:
        # A key of the header may be harmless whatever its value is.
        return super().cannot_be_read(mutation) and mutation.text.index(MADE_UP) > mutation.text.find("\nbody:")

    def builds(self, text: str, side: Side) -> Iterator[tuple[str, bytes]]:
        start = f"-start-{('before', 'after')[side]}={self.step}"
        options = ["-x=mir", "-global-isel", "-verify-machineinstrs", start, "-filetype=obj"]
        yield f"llc {start}", tools.llc(text, self.target, *options)

    def write(self, texts: Texts, folder: Path) -> list[str]:
        return ["check", *_write(folder, "mir", texts)]


class Objects(Pair):
    """A seed against llc's assembly for it, which `verify` gets from a wrapper of llc.

    `verify` only tests, so it answers for no input but those that it was given. The oracle's inputs are
    therefore its run lines.
    """

    kind = "object"
    steps: ClassVar = dict.fromkeys(tools.TARGETS, ("llc",))
    covers_symbols = True
    input_count = 24

    def _make(self) -> Texts:
        text = tools.llc(self.program.text, self.target, "-asm-verbose=false").decode()
        return text, text

    def draw(self, random: Random) -> tuple[Side, Mutation]:
        return Side.TARGET, self._mutate(self.texts[Side.TARGET], random)

    def _mutate(self, text: str, random: Random) -> Mutation:
        # What the assembler refuses would never reach Lockstep.
        while True:
            mutation = mutate(text, _all_lines(text), vocabulary.ASSEMBLY[self.target], random)
            try:
                tools.assemble(mutation.text, self.target)
            except tools.ToolError:
                continue
            return mutation

    def builds(self, text: str, side: Side) -> Iterator[tuple[str, bytes]]:
        yield "llvm-mc", tools.assemble(text, self.target)

    def write(self, texts: Texts, folder: Path) -> list[str]:
        _write(folder, "s", texts)
        run_lines = "".join(f"; run: {self.program.show(it)}\n" for it in self.inputs)
        (folder / "program.ll").write_text(run_lines + self.program.text)
        shutil.copy(tools.PACKAGE / "edited-llc", folder)
        return ["verify", "program.ll", "--target", self.target, "--llc", "./edited-llc"]


KINDS: dict[str, type[Pair]] = {it.kind: it for it in (Functions, Modules, Passes, Objects)}


def of_kind(kind: str, programs: list[Program], seed: int) -> list[Pair]:
    """In an order drawn from the seed."""
    pairs = [
        KINDS[kind](program, target, step, seed)
        for program in programs
        for target in tools.TARGETS
        if program.serves(kind, target)
        for step in KINDS[kind].steps[target]
    ]
    Random(f"{seed} {kind}").shuffle(pairs)
    return pairs
