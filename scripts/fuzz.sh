#!/usr/bin/env bash
# scripts/fuzz.sh [SECONDS] runs each fuzz target for that long, from what earlier runs have found.
# With no argument, each makes a short pass from its seeds, with a fixed seed and number of runs.
# The corpus is kept in build/fuzz/corpus, and a failing input goes to build/fuzz/findings.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
fuzz=$build/fuzz
seconds=${1:-}
if (($# > 1)) || [[ ! $seconds =~ ^([1-9][0-9]*)?$ ]]; then
    echo "Usage: scripts/fuzz.sh [SECONDS]" >&2
    exit 2
fi

need clang:clang python3:python3
[[ -d $(clang -print-runtime-dir) ]] || need "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev"
build_programs
build_with_tests "$fuzz" -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Fuzz \
    "-DCMAKE_C_FLAGS_FUZZ=-O1 -gline-tables-only" -DVKMILL_FUZZ=ON -DVKMILL_SANITIZE=address \
    "-DVKMILL_PLAIN_BUILD=$build" "-DNNG_ROOT=${NNG_ROOT:-$(echo "$build"/nng-*)}" \
    fuzz-{request,ring,files}

rm -rf "$fuzz/seeds"
python3 "$root/tests/fuzz/seeds.py" "$fuzz/seeds"
export ASAN_OPTIONS=quarantine_size_mb=16
export UBSAN_OPTIONS=print_stacktrace=1
status=0

# run TARGET RUNS MAX_BYTES fuzzes one target. RUNS is the length of the short pass.
run() {
    # -use_cmp=0 keeps the short pass repeatable: compared values include addresses, which vary.
    local log=$fuzz/$1.log extent=(-seed=1 -use_cmp=0 "-runs=$2") corpus=()
    if [[ $seconds ]]; then
        extent=("-max_total_time=$seconds" -len_control=10)
        corpus=("$fuzz/corpus/$1")
    fi
    mkdir -p "$fuzz/findings" "${corpus[@]}"
    if "$fuzz/bin/fuzz-$1" "${extent[@]}" "-max_len=$3" -timeout=10 -reload=0 -print_funcs=0 \
        "-artifact_prefix=$fuzz/findings/$1-" "${corpus[@]}" "$fuzz/seeds/$1" >"$log" 2>&1; then
        say "Fuzzed $1: $(grep -w DONE "$log")"
        return
    fi
    grep -v '^#[0-9]' "$log" >&2
    say "Failed: $1. To see it again: $fuzz/bin/fuzz-$1" \
        "$(sed -n 's/.*Test unit written to //p' "$log")"
    status=1
}

run request 5000 4096
run ring 3000 512
run files 3000 2048
exit "$status"
