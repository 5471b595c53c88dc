"""The command line of `ci/mutate`."""

import argparse
import math
import os
import resource
import shutil
import sys
from pathlib import Path

from .campaign import Campaign, Plan
from .pairs import KINDS
from .report import Report
from .tools import TARGETS, ToolError

DESCRIPTION = """\
Changes one token of one side of a right pair, and asks Lockstep. If it passes the mutant, both sides
are built by LLVM and run under QEMU. Exits with 1 on a false pass, a crash or a hang, on a right pair
that is refuted or refused, and if too little was checked."""
TOOLS = ("clang-22", "opt-22", "llc-22", "llvm-mc-22", "ld.lld-22", *(f"qemu-{it}" for it in TARGETS))


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/mutate", description=DESCRIPTION)
    add = parser.add_argument
    add("--lockstep", metavar="PATH", default="target/release/lockstep", help="default: %(default)s")
    add("--seed", type=int, default=0, help="default: %(default)s")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--count", type=_positive, default=100, help="mutants of each kind; default: %(default)s")
    length.add_argument("--seconds", type=_positive, help="start no mutant after this time")
    add("--first", metavar="N", type=int, default=0, help="the number of the first mutant; default: %(default)s")
    add("--kind", choices=KINDS, action="append", help="may be repeated; default: all")
    add("--jobs", type=_positive, default=len(os.sched_getaffinity(0)), help="default: all cores")
    add("--out", metavar="DIR", type=Path, default="findings", help="where failures are kept; default: %(default)s")
    add("--thorough", action="store_true", help="give the solver its usual limit on pairs that need it")
    add("--verbose", action="store_true", help="print every mutant with its outcome")
    options = parser.parse_args()

    lockstep = shutil.which(options.lockstep)
    if not lockstep:
        parser.error(f"{options.lockstep} is not a program; build it, or give --lockstep")
    if missing := [it for it in TOOLS if not shutil.which(it)]:
        parser.error(f"ci/setup installs what is missing: {', '.join(missing)}")
    # Many mutants kill llc or their own program. Neither a core nor a readable stack is of use.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ["LLVM_DISABLE_SYMBOLIZATION"] = "1"

    kinds = list(dict.fromkeys(options.kind or KINDS))
    numbers = range(options.first, sys.maxsize if options.seconds else options.first + options.count)
    seconds = options.seconds or math.inf
    plan = Plan(Path(lockstep).resolve(), options.seed, kinds, numbers, seconds, options.jobs, options.thorough)
    report = Report(kinds, options.out, options.verbose)
    try:
        Campaign(plan, report).run()
    except (OSError, ToolError) as error:
        print(f"ci/mutate: {error}", file=sys.stderr)
        return 2
    report.conclude()
    return int(report.has_failed)
