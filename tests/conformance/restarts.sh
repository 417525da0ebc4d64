#!/usr/bin/env bash
# Runs the conformance program beside one new daemon after another, all with one pipeline cache.
# From the second on, pipelines are built as fast as they can be while other jobs run, which is when
# a driver may leave a submission unfinished.
set -euo pipefail

readonly patience_seconds=120

if (($# < 2)); then
    echo "usage: $0 BIN_DIR DAEMONS [CONFORMANCE_OPTION...]" >&2
    exit 2
fi
bin_dir=$1
daemons=$2
shift 2

cache=$(mktemp -d -t vkmill.XXXXXX)
trap 'rm -rf "$cache"' EXIT

for ((daemon = 1; daemon <= daemons; daemon++)); do
    echo "daemon $daemon of $daemons"
    setpriv --pdeathsig TERM -- "$(dirname "$0")/../with-daemon.sh" "$bin_dir" \
        --cache-dir "$cache" -- timeout "$patience_seconds" "$bin_dir/vkmill-conformance" "$@"
done
