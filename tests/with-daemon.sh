#!/usr/bin/env bash
# Runs a command beside a daemon of its own, which it finds through $VKMILL_ADDRESS.
# Fails, showing the daemon's log, if the command or the daemon does.
# shellcheck disable=SC2317 # ShellCheck takes a function that only a trap calls for dead code.
set -euo pipefail

# Opening a device takes seconds on a busy machine; a daemon that needs a minute is stuck.
readonly patience_seconds=60

usage() {
    echo "usage: $0 BIN_DIR [DAEMON_FLAG...] -- COMMAND [ARGUMENT...]" >&2
    exit 2
}

(($# > 0)) || usage
bin_dir=$1
shift
flags=()
while (($# > 0)) && [[ $1 != -- ]]; do
    flags+=("$1")
    shift
done
(($# > 1)) || usage
shift

# Ends one of this script's children, by force if it will not go, and returns its exit status.
stop() {
    local tenths
    kill -TERM "$1" 2>/dev/null || true
    for ((tenths = 0; tenths < patience_seconds * 10; tenths++)); do
        kill -0 "$1" 2>/dev/null || break
        sleep 0.1
    done
    kill -KILL "$1" 2>/dev/null || true
    wait "$1"
}

finish() {
    local status=$? daemon_status=0
    trap '' INT TERM HUP
    [[ -z $command ]] || stop "$command" || true
    [[ -z $daemon ]] || stop "$daemon" || daemon_status=$?
    if ((status != 0 || daemon_status != 0)); then
        echo "vkmilld exited with status $daemon_status. Its log:" >&2
        cat "$work/log" >&2 || true
    fi
    rm -rf "$work"
    exit $((status != 0 ? status : daemon_status))
}

command=
daemon=
work=$(mktemp -d -t vkmill.XXXXXX)
trap finish EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

# No trap runs on SIGKILL, so Linux is asked to stop the children when this script dies.
tied=(setpriv --pdeathsig TERM --)

# Only a build with ASan has this library: see tests/support/plain_new.c.
plain_new=$bin_dir/../tests/lib/libplain-new.so
preload=()
[[ ! -e $plain_new ]] || preload=(env "LD_PRELOAD=$plain_new")

mkfifo "$work/ready"
"${tied[@]}" "${preload[@]}" "$bin_dir/vkmilld" --dir "$work/run" --cache-dir "$work/cache" \
    --ready-fd 3 "${flags[@]}" 3>"$work/ready" >"$work/log" 2>&1 &
daemon=$!
if ! read -r -t "$patience_seconds" <"$work/ready"; then
    echo "vkmilld did not become ready." >&2
    exit 1
fi

# Bash runs a trap during `wait`, but not during a command in the foreground.
VKMILL_ADDRESS=$work/run "${tied[@]}" "$@" <&0 &
command=$!
status=0
wait "$command" || status=$?
command=
exit "$status"
