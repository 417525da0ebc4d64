#!/usr/bin/env bash
# Runs the conformance program on a daemon that takes only general pipelines, and has it compare
# every bit with a daemon that takes only specialised ones.
set -euo pipefail

if (($# < 3)); then
    echo "usage: $0 BIN_DIR TUNING [DAEMON_FLAG...] -- COMMAND [ARGUMENT...]" >&2
    exit 2
fi
with_daemon=$(dirname "$0")/../with-daemon.sh
bin_dir=$1 tuning=${2:+$2,}
shift 2
flags=()
while [[ $1 != -- ]]; do
    flags+=("$1")
    shift
done
shift
never=4294967295
# The specialised daemon compiles far more on the same host code, and a sanitizer would slow that.
plain_dir=${VKMILL_PLAIN_BUILD:+$VKMILL_PLAIN_BUILD/bin}

# shellcheck disable=SC2016 # The inner shell expands the first daemon's address.
exec "$with_daemon" "${plain_dir:-$bin_dir}" "${flags[@]}" --tune "${tuning}general_runs=0" -- \
    sh -c 'exec "$@" --compare "$VKMILL_ADDRESS"' sh \
    "$with_daemon" "$bin_dir" "${flags[@]}" \
    --tune "${tuning}general_runs=$never,specialise_after=$never" -- "$@"
