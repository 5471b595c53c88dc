"""The mutation campaign, `ci/mutate`.

One token of one side of a right pair is changed. Lockstep may refuse, refute or leave undecided
what results. If it passes the mutant, LLVM's tools build both sides and QEMU runs them, with none
of Lockstep's code, and a difference is a false pass.

    command, campaign, report    options; the loop over mutants; the table and the kept failures
    programs, pairs              the seeds in corpus/mutate; the four kinds of pair made of them
    tokens, vocabulary           one mutation; the words of each language
    oracle, definedness          what counts as a difference; when a changed source can be judged
    execution, shim, driver.c    linking and running one object
    elf, tools                   what a linker sees of an object; the outside programs
"""
