#!/usr/bin/env python3
"""Prints how many functions the reports of `verify --json` prove, and why the others are not proved.

    ci/shares.py TITLE LEAST_PERCENT REPORT...

The share is of those that were read and compiled. Unless the least is zero, it fails on a lower
one, on any finding, and on any function that was not compiled.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

SHOWN = 5
PLACES = re.compile(r", at .*| at @.*|\(.*?\)|`.*?`|0x[0-9a-f]+|[@%$][\w.]+|\b[a-z]?\d+\b")


def kind_of(reason: str) -> str:
    """The reason without the names and numbers that tell one function from another."""
    return " ".join(PLACES.sub("", reason.removeprefix("its machine code: ")).split())


def main(title: str, least: float, paths: list[str]) -> int:
    proved, total, unread, wrong = 0, 0, 0, 0
    reasons = Counter[str]()
    for path in paths:
        report = json.loads(Path(path).read_text(encoding="utf-8"))
        proved += report["code"]["proved"]
        total += report["code"]["total"]
        unread += report["functions"]["total"] - report["code"]["total"]
        wrong += len(report["findings"])
        first = {(it.get("file"), it["target"], it["function"]): it for it in report["gaps"][::-1]}
        named = (it for it in first.values() if it["function"] and it["kind"] != "unsupported")
        reasons.update(kind_of(it["reason"]) for it in named)
    share = 100 * proved / max(total, 1)
    print(f"{title}: {proved:,} of {total:,} functions proved ({share:.1f}%)", end="")
    print(f", {unread:,} not compiled, {wrong} findings")
    for reason, count in reasons.most_common(SHOWN):
        print(f"  {count:6,}  {reason}")
    return int(total == 0 or share < least or (least > 0 and wrong + unread > 0))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], float(sys.argv[2]), sys.argv[3:]))
