#!/usr/bin/env bash
# The cargo-fuzz targets, for the scripts that source this file.

# Optimizing the whole program again for each target would take longer than most campaigns.
export CARGO_PROFILE_RELEASE_LTO=off

all_targets=(execute_aarch64 execute_mips execute_mipsel validate_steps parse_ir parse_mir parse_rules)

# The name of a target's folder in fuzz/seeds, and of its dictionary.
inputs_of() {
    if [[ " ${all_targets[*]} " != *" $1 "* ]]; then
        echo "there is no target $1; the targets are ${all_targets[*]}" >&2
        return 2
    fi
    if [[ $1 == parse_* ]]; then echo "${1#parse_}"; else echo programs; fi
}

# The most bytes in an input. Short programs run faster, and show a fault as well.
longest_of() {
    if [[ $1 == programs ]]; then echo 256; else echo 4096; fi
}
