# shellcheck shell=bash
# The real C programs, for ci/programs and ci/benchmark: their sources, their IR and how they link.
# Sourced from the root of the checkout. Their drivers are in corpus/programs.

vendored=.deps/c-sources
zlib=$vendored/libz-sys/src/zlib
lz4=$vendored/lz4-sys/liblz4/lib
lua=$vendored/lua-src/lua-5.4.7
secp256k1=$vendored/secp256k1-sys/depend/secp256k1
sqlite=$vendored/libsqlite3-sys/sqlite3

declare -A sources=(
    [zlib]=$(echo $zlib/{adler32,crc32,deflate,inffast,inflate,inftrees,trees,zutil}.c)
    [lz4]=$lz4/lz4.c
    [lua]=$(echo $lua/*.c)
    [secp256k1]=$(echo $secp256k1/src/{secp256k1,precomputed_ecmult,precomputed_ecmult_gen}.c)
    [sqlite]=$sqlite/sqlite3.c
    [loops]=corpus/programs/loops/kernels.c
)
declare -A c_flags=(
    [zlib]=-I$zlib
    [lz4]=-I$lz4
    [lua]=-I$lua
    [secp256k1]="-I$secp256k1/include -DENABLE_MODULE_EXTRAKEYS -DENABLE_MODULE_SCHNORRSIG"
    [sqlite]=-I$sqlite
    [loops]=-ffp-contract=on
)

# Sets LOCKSTEP to a release build, unless it names a binary already.
find_lockstep() {
    [[ -n ${LOCKSTEP:-} ]] && return
    ci/setup
    cargo build --quiet --locked --release --bin lockstep
    LOCKSTEP=target/release/lockstep
}

# Prints the folder with the IR of PROGRAM for TARGET, which is made once and kept. FLAVOUR is
# `default`, or `scalar` for no vectorizers.
#   ir_folder TARGET PROGRAM FLAVOUR
ir_folder() {
    local folder=${PROGRAMS:-target/programs}/$1/$2/$3 source flags
    read -ra flags <<<"${c_flags[$2]}"
    [[ $3 == default ]] || flags+=(-fno-vectorize -fno-slp-vectorize)
    if [[ ! -e $folder/complete ]]; then
        mkdir -p "$folder"
        for source in ${sources[$2]}; do
            clang-22 --target="$1-linux-gnu" -w -O2 "${flags[@]}" -S -emit-llvm "$source" \
                -o "$folder/$(basename "$source" .c).ll" || return
        done
        touch "$folder/complete"
    fi
    echo "$folder"
}

# Prints the folder with the IR of Csmith's first COUNT programs for TARGET, which is made once and kept.
#   csmith_folder TARGET COUNT
csmith_folder() {
    local folder=${PROGRAMS:-target/programs}/$1/csmith/$2 texts=${PROGRAMS:-target/programs}/csmith seed
    mkdir -p "$folder"
    for ((seed = 1; seed <= $2; seed++)); do
        [[ ! -s $folder/$seed.ll ]] || continue
        mkdir -p "$texts/$seed"
        [[ -s $texts/$seed/test.c ]] || (cd "$texts/$seed" && csmith --seed "$seed" --output test.c)
        clang-22 --target="$1-linux-gnu" -w -O2 -I/usr/include/csmith -S -emit-llvm "$texts/$seed/test.c" \
            -o "$folder/$seed.ll" || return
    done
    echo "$folder"
}

# Compiles each IR file of FOLDER into the folder OUT, with COMMAND FILE -o OBJECT.
#   compile_all FOLDER OUT COMMAND...
compile_all() {
    local folder=$1 out=$2 file
    shift 2
    mkdir -p "$out"
    for file in "$folder"/*.ll; do
        "$@" "$file" -o "$out/$(basename "$file" .ll).o" || return
    done
}

# Links the objects in OUT with clang's build of the program's driver, as OUT/program.
#   link_program TARGET PROGRAM OUT [-static | -pie]
link_program() {
    local flags
    read -ra flags <<<"${c_flags[$2]}"
    # MIPS's static libgcc has absolute addresses in its unwind tables, which lld refuses in a PIE.
    [[ ${4:-} != -pie ]] || flags+=(-shared-libgcc)
    clang-22 --target="$1-linux-gnu" -O2 "${flags[@]}" -fuse-ld=lld -Wl,-z,execstack "${4:--static}" \
        -w "corpus/programs/$2.c" "$3"/*.o -lm -o "$3/program"
}

# Runs OUT/program under qemu, with any further options for qemu.
#   run_program TARGET PROGRAM OUT [OPTION...]
run_program() {
    local input=/dev/null
    [[ $2 != lua ]] || input=corpus/programs/workload.lua
    [[ $2 != sqlite ]] || input=corpus/programs/workload.sql
    timeout 1800 "qemu-$1" -L "/usr/$1-linux-gnu" "${@:4}" "$3/program" <"$input"
}

# The bytes of text in the objects of a folder.
text_size() {
    llvm-size-22 -A "$1"/*.o | awk '/^\.text/ { sum += $2 } END { print sum }'
}
