"""The seed programs in corpus/mutate, and the inputs that they are run on.

A seed is defined, free of poison and deterministic on every input, but for which NaN it returns.
The oracle rests on that. corpus/mutate/README.md gives the rules.
"""

import re
import struct
from dataclasses import dataclass
from random import Random

from .tools import PACKAGE

CORPUS = PACKAGE.parents[1] / "corpus" / "mutate"

# As in driver.c.
BUFFER_ADDRESS, BUFFER_BYTES, MOST_ARGUMENTS = 0x3000_0000, 64, 12

FLOATS = (0.0, -0.0, 1.0, -1.0, 0.1, 2.5, 1e-40, 1e-310, 3e38, 2.0**31, float("inf"), -float("inf"), float("nan"))


@dataclass(frozen=True)
class Value:
    """A parameter or a result. `extension` is `signext`, `zeroext` or empty."""

    type: str
    extension: str

    @staticmethod
    def parse(text: str) -> "Value":
        found = re.search(r"\b(?:i\d+|float|double|ptr|void)\b", re.sub(r"\(.*?\)", "", text))
        if not found:
            raise ValueError(f"the driver cannot pass `{text}`")
        return Value(found[0], "".join(re.findall(r"signext|zeroext", text)))


@dataclass(frozen=True)
class Function:
    name: str
    result: Value
    parameters: tuple[Value, ...]


@dataclass(frozen=True)
class Input:
    """A call of the entry with this index. Each argument is given by its bits."""

    entry: int
    arguments: tuple[int, ...]
    buffer: bytes

    def pack(self) -> bytes:
        unused = [0] * (MOST_ARGUMENTS - len(self.arguments))
        return struct.pack(f"<{1 + MOST_ARGUMENTS}Q", self.entry, *self.arguments, *unused) + self.buffer


@dataclass(frozen=True)
class Program:
    name: str
    text: str

    def serves(self, kind: str, target: str) -> bool:
        stated = " ".join(re.findall(r"^; kinds: (.*)$", self.text, re.MULTILINE)).split()
        return kind in stated or f"{kind}:{target}" in stated

    def entries(self) -> list[Function]:
        return self._functions(r"define (?!internal|private)")

    def outside_functions(self) -> list[Function]:
        """Those that the driver must define. It leaves a weak reference null."""
        return self._functions(r"declare (?!extern_weak)")

    def _functions(self, start: str) -> list[Function]:
        pattern = rf"^{start}(.*?)@(\w+)\(((?:[^()]|\([^()]*\))*)\)"
        return [
            Function(name, Value.parse(result), tuple(Value.parse(it) for it in parameters.split(",") if it))
            for result, name, parameters in re.findall(pattern, self.text, re.MULTILINE)
        ]

    def holds_address(self, variable: str) -> bool:
        return bool(re.search(rf"^@{re.escape(variable)} = (?!.*\balias\b).*\bptr\b", self.text, re.MULTILINE))

    def inputs(self, count: int, seed: int) -> tuple[Input, ...]:
        random = Random(f"{seed} {self.name}")
        constants = [int(it) for it in re.findall(r"(?<= )-?\d+\b", self.text)]
        entries = self.entries()
        return tuple(
            Input(
                index % len(entries),
                tuple(_draw(it.type, constants, random) for it in entries[index % len(entries)].parameters),
                random.randbytes(BUFFER_BYTES),
            )
            for index in range(count)
        )

    def show(self, given: Input) -> str:
        """The call as a run line has it."""
        return f"{self.entries()[given.entry].name}({', '.join(map(hex, given.arguments))})"


def _draw(type_: str, constants: list[int], random: Random) -> int:
    if type_ == "ptr":
        return BUFFER_ADDRESS + random.choice((0, 0, 8, 32))
    if type_ in ("float", "double"):
        number = random.choice(FLOATS) if random.random() < 0.6 else random.uniform(-100, 100)
        return int.from_bytes(struct.pack("<f" if type_ == "float" else "<d", number), "little")
    width = int(type_[1:])
    edge = random.choice((0, 1 << (width - 1), 1 << random.randrange(width), random.choice([0, *constants])))
    return random.choice((edge, edge, edge - 1, edge + 1, random.getrandbits(width))) % (1 << width)


def load() -> list[Program]:
    return [Program(path.stem, path.read_text()) for path in sorted(CORPUS.glob("*.ll"))]
