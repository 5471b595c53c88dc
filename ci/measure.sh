# shellcheck shell=bash
# Timing and arithmetic for ci/benchmark and ci/bench-scale.

# Prints the seconds and the peak KiB of one run of COMMAND, whose own output is shown only if it
# fails. The seconds are by the clock on the wall, or with CLOCK=cpu by the processor's.
#   measure_once COMMAND...
measure_once() {
    local log times status=0 TIMEFORMAT='%R %U %S'
    log=$(mktemp)
    times=$({ time /usr/bin/time --format '\n%M' "$@" &>"$log"; } 2>&1) || status=$?
    if ((status == 0)); then
        awk -v clock="${CLOCK:-wall}" '{ print clock == "cpu" ? $2 + $3 : $1, $4 }' <<<"$times $(tail -n 1 "$log")"
    else
        head -n -2 "$log" | tail -n 20 >&2
    fi
    rm "$log"
    return $status
}

# As measure_once, but the least of RUNS runs (3), or of fewer once they have taken ten seconds.
#   measure COMMAND...
measure() {
    local run results='' start=$SECONDS
    for ((run = 0; run < ${RUNS:-3} && SECONDS - start < 10; run++)); do
        results+=$(measure_once "$@")$'\n' || return
    done
    printf %s "$results" | awk 'NR == 1 || $1 < seconds { seconds = $1 }
        NR == 1 || $2 < memory { memory = $2 } END { print seconds, memory }'
}
