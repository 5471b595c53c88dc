"""Judges a mutant that Lockstep passed, with LLVM's tools and QEMU alone.

An unchanged source is defined and deterministic, so any difference in any build of the target is a
fault. A changed source may not be, and is compared only as far as the change cannot excuse the target.
"""

import re
from functools import cache
from itertools import zip_longest

from . import elf
from .execution import PRELUDE, LinkError, Run, execute
from .pairs import Pair, Side
from .tokens import MADE_UP, Mutation
from .tools import ToolError


class NotBuiltError(Exception):
    """LLVM's tools make no program of the mutant, so there is nothing to run."""


class ExcusedError(Exception):
    """The runs differ, but the changed source may be undefined or leave a choice, which would allow that."""


class BadSeedError(Exception):
    """The oracle finds fault with an unchanged pair, so its word on a mutant would be worthless."""


def difference(pair: Pair, side: Side, mutation: Mutation) -> str | None:
    source, target = _unchanged(pair)
    try:
        if side == Side.TARGET:
            return _of_target(pair, source, mutation.text)
        return _of_source(pair, mutation, target)
    except (ToolError, LinkError) as error:
        if pair.cannot_be_read(mutation):
            return f"`{MADE_UP}` is no word of the language, so it was skipped"
        raise NotBuiltError(str(error)) from error


@cache
def _unchanged(pair: Pair) -> tuple[bytes, bytes]:
    """The plain objects of both sides, once they have been seen to run to the end and to agree."""
    try:
        source, target = (next(pair.builds(pair.texts[side], side))[1] for side in Side)
        run = _run(pair, source)
        if run.code != 0 or len(run.lines) != len(PRELUDE) + len(pair.inputs):
            raise BadSeedError(f"the source ends with {run.code} after {len(run.lines)} lines")
        if found := _of_target(pair, source, pair.texts[Side.TARGET]):
            raise BadSeedError(found)
    except (ToolError, LinkError) as error:
        raise BadSeedError(str(error)) from error
    return source, target


def _run(pair: Pair, code: bytes) -> Run:
    return execute(code, pair.program, pair.target, pair.inputs)


def _of_target(pair: Pair, source: bytes, text: str) -> str | None:
    for index, (tools, code) in enumerate(pair.builds(text, Side.TARGET)):
        if pair.covers_symbols and index == 0 and (found := elf.difference(elf.read(source), elf.read(code))):
            return found
        try:
            run = _run(pair, code)
        except LinkError as error:
            # The driver is no library, so a routine that the compiler calls may be missing.
            missing = re.search(r"undefined symbol: (\S+)", str(error))
            if not pair.covers_symbols or (missing and missing[1] not in text):
                raise
            return f"the target does not link: {error}"
        if found := _between_runs(pair, _run(pair, source), run):
            return f"built by {tools}, {found}"
    return None


def _of_source(pair: Pair, mutation: Mutation, target: bytes) -> str | None:
    _, source = next(pair.builds(mutation.text, Side.SOURCE))
    fixes_image = pair.covers_symbols and not re.search(r"\b(undef|poison)\b", mutation.new)
    if fixes_image and (found := elf.difference(elf.read(source), elf.read(target))):
        return found
    old, new = _run(pair, source), _run(pair, target)
    if old == new:
        return None
    found = _between_runs(pair, old, new)
    # Undefined behaviour excuses nothing before the first instruction has run.
    loads_otherwise = old.lines and "signal=" not in old.lines[0] and old.lines[0] != new.lines[0]
    if found and (pair.stays_defined(mutation) or (fixes_image and loads_otherwise)):
        return found
    raise ExcusedError(found or f"the source dies or hangs, with code {old.code}")


def _between_runs(pair: Pair, source: Run, target: Run) -> str | None:
    places = [*PRELUDE, *(f"on {pair.program.show(it)}" for it in pair.inputs)]
    for place, old, new in zip(places, source.lines, [*target.lines, None], strict=False):
        if new is None:
            return f"{place} the target dies or hangs, with code {target.code}"
        for expected, actual in zip_longest(old.split(), new.split(), fillvalue="nothing"):
            if expected != actual:
                return f"{place} the source gives `{expected}` and the target `{actual}`"
    return None
