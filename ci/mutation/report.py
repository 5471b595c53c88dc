"""Counts the outcomes, gives each failure a folder of its own, and prints the table."""

import tempfile
import threading
from collections import Counter
from collections.abc import Sequence
from enum import Enum
from pathlib import Path


class Outcome(Enum):
    REFUSED = "refused"
    REFUTED = "refuted"
    UNDECIDED = "undecided"
    SAME = "passed, same"
    NOT_BUILT = "passed, not built"
    EXCUSED = "passed, excused"
    FALSE_PASS = "false pass"
    CRASH = "crash"


FAILURES = (Outcome.FALSE_PASS, Outcome.CRASH)


class Report:
    def __init__(self, kinds: Sequence[str], out: Path, is_verbose: bool) -> None:
        self._counts = {kind: Counter[Outcome]() for kind in kinds}
        self._out = out
        self._is_verbose = is_verbose
        self._lock = threading.Lock()
        self.has_failed = False

    def count(self, kind: str, outcome: Outcome, story: str) -> None:
        with self._lock:
            self._counts[kind][outcome] += 1
        if self._is_verbose and outcome not in FAILURES:
            self.say(f"{outcome.value}: {story}")

    def say(self, text: str) -> None:
        with self._lock:
            print(text, flush=True)

    def fail(self, text: str) -> None:
        self.has_failed = True
        self.say(text)

    def new_folder(self, name: str) -> Path:
        """It did not exist, so no campaign overwrites another's failures."""
        self._out.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._out))
        folder.chmod(0o755)
        return folder

    def conclude(self) -> None:
        for kind, counts in self._counts.items():
            # Refusals alone would look the same if the campaign wrote nothing but nonsense.
            if not counts[Outcome.REFUTED] + counts[Outcome.SAME] + counts[Outcome.FALSE_PASS]:
                self.fail(f"nothing was checked of the kind {kind}: no mutant was refuted or run")
        titles = ["mutants", *(it.value for it in Outcome)]
        self.say("  ".join(["kind  ", *titles]))
        for kind, counts in self._counts.items():
            numbers = [counts.total(), *(counts[it] for it in Outcome)]
            cells = (f"{number:{len(title)}}" for number, title in zip(numbers, titles, strict=True))
            self.say("  ".join([f"{kind:6}", *cells]))
