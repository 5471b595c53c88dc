"""The loop: draws mutants, asks Lockstep, and takes those that it passes to the oracle.

A mutant depends only on the seed, its kind, its number and which unchanged pairs pass, and not on the jobs.
"""

import itertools
import shlex
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from . import oracle, pairs, programs, tools
from .pairs import Pair, Side, Texts
from .report import FAILURES, Outcome, Report
from .tokens import Mutation

# So many mutants in a row are of one pair, which shares the cost of making and checking it.
ROUND = 8
# The processor time after which Lockstep hangs, with a quick look and at the solver's usual limit.
HANG_SECONDS, THOROUGH_HANG_SECONDS = 60, 300
VERDICTS = {1: Outcome.REFUTED, 2: Outcome.REFUSED, 3: Outcome.UNDECIDED}


@dataclass(frozen=True)
class Plan:
    """The mutants of each kind have the `numbers`, unless the time runs out."""

    lockstep: Path
    seed: int
    kinds: list[str]
    numbers: range
    seconds: float
    jobs: int
    is_thorough: bool


class Campaign:
    def __init__(self, plan: Plan, report: Report) -> None:
        self._plan = plan
        self._report = report
        self._deadline = time.monotonic() + plan.seconds
        self._stop = threading.Event()
        self._lock = threading.Lock()
        seeds = programs.load()
        self._pairs = {kind: pairs.of_kind(kind, seeds, plan.seed) for kind in plan.kinds}
        self._locks = {pair: threading.Lock() for kind in plan.kinds for pair in self._pairs[kind]}
        self._passes: dict[Pair, bool] = {}
        # The pairs that get the usual limit, at which one mutant may cost as much as a hundred others.
        self._hard: set[Pair] = set()

    def run(self) -> None:
        rounds = self._rounds()
        with ThreadPoolExecutor(self._plan.jobs) as pool:
            try:
                for worker in [pool.submit(self._work, rounds) for _ in range(self._plan.jobs)]:
                    worker.result()
            except KeyboardInterrupt:
                self._stop.set()
                self._report.fail("interrupted")
        for kind, all_pairs in self._pairs.items():
            left = sum(self._passes.get(pair, True) for pair in all_pairs)
            if 2 * left < len(all_pairs):
                self._report.fail(f"only {left} of the {len(all_pairs)} pairs of the kind {kind} are left")

    def _rounds(self) -> Iterator[tuple[str, int]]:
        numbers = self._plan.numbers
        for start in range(numbers.start - numbers.start % ROUND, numbers.stop, ROUND):
            for kind in self._plan.kinds:
                yield kind, start

    def _is_over(self) -> bool:
        return self._stop.is_set() or time.monotonic() >= self._deadline

    def _work(self, rounds: Iterator[tuple[str, int]]) -> None:
        try:
            while not self._is_over():
                with self._lock:
                    taken = next(rounds, None)
                if taken is None:
                    return
                self._round(*taken)
        except BaseException:
            self._stop.set()
            raise

    def _round(self, kind: str, start: int) -> None:
        order = self._pairs[kind]
        in_turn = (order[(start // ROUND + it) % len(order)] for it in range(len(order)))
        candidates = itertools.takewhile(lambda _: not self._is_over(), in_turn)
        pair = next((it for it in candidates if self._is_usable(it, start)), None)
        for number in range(start, start + ROUND):
            if pair and number in self._plan.numbers and not self._is_over():
                self._try(pair, number)

    def _is_usable(self, pair: Pair, number: int) -> bool:
        with self._locks[pair]:
            if pair not in self._passes:
                verdict, words = self._ask(pair, pair.texts)
                if verdict == Outcome.UNDECIDED and self._plan.is_thorough:
                    self._hard.add(pair)
                    verdict, words = self._ask(pair, pair.texts)
                self._passes[pair] = verdict is None
                if verdict == Outcome.UNDECIDED:
                    self._report.say(f"left out, since it is undecided unchanged: {pair}\n  {words}")
                elif verdict is not None:
                    self._keep(f"a right pair does not pass: {pair}\n  {words}", pair, pair.texts, number)
            return self._passes[pair]

    def _try(self, pair: Pair, number: int) -> None:
        side, mutation = pair.draw(Random(f"{self._plan.seed} {pair.kind} {number}"))
        source, target = pair.texts
        texts = (mutation.text, target) if side == Side.SOURCE else (source, mutation.text)
        outcome, words = self._ask(pair, texts)
        if outcome is None:
            outcome, words = self._judge(pair, side, mutation)
        story = f"{pair}, mutant {number}\n  in the {side.name.lower()}, {mutation}\n  {words}"
        self._report.count(pair.kind, outcome, story)
        if outcome in FAILURES:
            self._keep(f"{outcome.value}: {story}", pair, texts, number)

    def _judge(self, pair: Pair, side: Side, mutation: Mutation) -> tuple[Outcome, str]:
        """What became of a mutant that Lockstep passed, and why."""
        try:
            difference = oracle.difference(pair, side, mutation)
        except oracle.NotBuiltError as error:
            return Outcome.NOT_BUILT, str(error)
        except oracle.ExcusedError as error:
            return Outcome.EXCUSED, str(error)
        except oracle.BadSeedError as error:
            self._report.fail(f"the oracle rejects a right pair: {pair}\n  {error}")
            return Outcome.NOT_BUILT, str(error)
        return (Outcome.FALSE_PASS, difference) if difference else (Outcome.SAME, "the runs agree")

    def _question(self, pair: Pair, texts: Texts, folder: Path) -> list[str]:
        """Writes the files, and gives the command to run in that folder."""
        options = ["--no-cache", "--jobs", "1", "--solver-limit", "1" if pair in self._hard else "0"]
        return [str(self._plan.lockstep), *pair.write(texts, folder), *options]

    def _ask(self, pair: Pair, texts: Texts) -> tuple[Outcome | None, str]:
        """Lockstep's verdict, which is `None` for a pass, and its first words."""
        with tools.scratch() as folder:
            seconds = THOROUGH_HANG_SECONDS if pair in self._hard else HANG_SECONDS
            done = tools.run(self._question(pair, texts, folder), seconds=seconds, folder=folder)
        lines = (done.stderr + done.stdout.decode(errors="replace")).split("\n")
        said = next((it for it in lines if it and not it.startswith("proved")), "")
        if "panicked at" in done.stderr or done.code not in (0, *VERDICTS):
            return Outcome.CRASH, f"exit code {done.code}: {said}"
        return VERDICTS.get(done.code), said

    def _keep(self, text: str, pair: Pair, texts: Texts, number: int) -> None:
        lockstep = str(self._plan.lockstep)
        replay = [str(Path(sys.argv[0]).resolve()), "--lockstep", lockstep, "--seed", str(self._plan.seed)]
        replay += ["--kind", pair.kind, "--first", str(number), "--count", "1"]
        replay += ["--thorough"] if self._plan.is_thorough else []
        folder = self._report.new_folder(f"{pair.kind}-{pair.program.name}")
        question = self._question(pair, texts, folder)
        commands = f"In this folder:\n  {shlex.join(question)}\nWith the oracle:\n  {shlex.join(replay)}\n"
        (folder / "failure.txt").write_text(f"{text}\n\n{commands}")
        self._report.fail(f"{text}\n  kept in {folder}")
