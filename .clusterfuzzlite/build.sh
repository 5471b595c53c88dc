#!/usr/bin/env bash
# Builds the cargo-fuzz targets into $OUT, with their seeds, dictionaries and Z3.
set -euo pipefail
: "${OUT:?names the folder for the fuzzers}"
# ClusterFuzzLite runs a copy of this script, from the root of the checkout.
# shellcheck source=ci/libfuzzer-targets.sh
source ci/libfuzzer-targets.sh

ci/setup --wheels
# The image's flags ask for a sanitizer, which needs nightly Rust.
unset RUSTFLAGS CFLAGS CXXFLAGS
cargo fuzz build -s none

built=${CARGO_TARGET_DIR:-target}/$(rustc --print host-tuple)/release
cp .deps/lib/libz3.so.* "$OUT/"
for target in "${all_targets[@]}"; do
    inputs=$(inputs_of "$target")
    cp "$built/$target" "$OUT/"
    cp "fuzz/dictionaries/$inputs.dict" "$OUT/$target.dict"
    printf '[libfuzzer]\nmax_len = %s\ntimeout = 120\nentropic = 0\n' "$(longest_of "$inputs")" \
        >"$OUT/$target.options"
    python3 -m zipfile --create "$OUT/${target}_seed_corpus.zip" "fuzz/seeds/$inputs"/*
done
