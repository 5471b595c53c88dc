"""Makes one mutation of a text: a token is replaced, deleted or inserted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

MADE_UP = "frobnicate"
ANY_TOKEN = r'"[^"]*"|[-\w.%@$!#]+|\S'


@dataclass(frozen=True)
class TokenClass:
    """Tokens that can stand for each other: those in the text that match, and `words`."""

    pattern: str
    words: Sequence[str] = ()
    weight: int = 2
    neighbours: Callable[[str], Sequence[str]] | None = None


@dataclass(frozen=True)
class Slot:
    """Where the grammar has room for one of `words`: at the end of a match of `pattern`."""

    pattern: str
    words: Sequence[str]
    weight: int = 2


@dataclass(frozen=True)
class Language:
    """`lines` matches the start of each line that may change."""

    lines: str
    classes: Sequence[TokenClass]
    slots: Sequence[Slot]


@dataclass(frozen=True)
class Mutation:
    """The whole new text, and the line that changed, which counts from 0."""

    text: str
    line: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"line {self.line + 1}: `{self.old.strip()}` became `{self.new.strip()}`"


@dataclass(frozen=True)
class Place:
    line: int
    start: int
    end: int


def any_of(words: Sequence[str]) -> str:
    """A pattern for any of these as a whole token."""
    longest_first = sorted(words, key=len, reverse=True)
    return rf"(?<![-\w.%@$!])(?:{'|'.join(map(re.escape, longest_first))})(?![-\w.])"


def mutate(text: str, region: range, language: Language, random: Random) -> Mutation:
    """Changes one of the lines in `region`."""
    lines = text.split("\n")
    eligible = [index for index in region if re.match(language.lines, lines[index])]

    def places(pattern: str) -> list[Place]:
        return [Place(index, *it.span()) for index in eligible for it in re.finditer(pattern, lines[index])]

    def token(place: Place) -> str:
        return lines[place.line][place.start : place.end]

    def replace() -> tuple[Place, str] | None:
        [group] = random.choices(language.classes, [it.weight for it in language.classes])
        if not (found := places(group.pattern)):
            return None
        place = random.choice(found)
        if group.neighbours:
            return place, random.choice(group.neighbours(token(place)))
        return place, random.choice(sorted({*group.words, *map(token, found)}))

    def delete() -> tuple[Place, str] | None:
        optional = any_of([word for slot in language.slots for word in slot.words])
        [pattern] = random.choices([optional, "^.+$", ANY_TOKEN], [5, 4, 1])
        found = places(pattern)
        return (random.choice(found), "") if found else None

    def insert() -> tuple[Place, str] | None:
        [slot] = random.choices(language.slots, [it.weight for it in language.slots])
        if not (found := places(ANY_TOKEN if random.random() < 0.05 else slot.pattern)):
            return None
        place = random.choice(found)
        word = MADE_UP if random.random() < 0.05 else random.choice(slot.words)
        return Place(place.line, place.end, place.end), f" {word} "

    while True:
        [action] = random.choices([replace, delete, insert], [5, 1, 3])
        if not (edit := action()):
            continue
        place, word = edit
        old = lines[place.line]
        new = old[: place.start] + word + old[place.end :]
        if new.split() != old.split():
            lines[place.line] = new
            return Mutation("\n".join(lines), place.line, old, new)
