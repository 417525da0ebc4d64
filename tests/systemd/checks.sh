#!/usr/bin/env bash
# checks.sh PACKAGE.deb tests the package and its units under a real systemd. It adds users and
# services, so it is only for the throwaway machine of in-vm.sh.
set -Eeuo pipefail
trap 'echo "FAILED at line $LINENO"; journalctl --no-pager -n 40' ERR

passed() {
    echo "ok: $*"
}

eventually() {
    local end=$((SECONDS + 400))
    until "$@"; do
        ((SECONDS < end)) || return 1
        sleep 0.5
    done
}

as() {
    setpriv --reuid "$1" --regid "$1" --init-groups --reset-env "${@:2}"
}

# scans USER [VARIABLE=VALUE...] succeeds if that user gets a right result.
scans() {
    [[ $(echo 1 2 3 | as "$1" env "${@:2}" vkmill scan) == "1 3 6" ]]
}

shows() {
    [[ $(systemctl show --value -p "$1" vkmill) == "$2" ]]
}

# says TEXT COMMAND... succeeds if the command prints the text, even as it fails.
says() {
    [[ $("${@:2}" 2>&1 || true) == *"$1"* ]]
}

configure() {
    mkdir -p /etc/vkmill
    echo "$1" >/etc/vkmill/vkmilld.conf
}

systemctl --version | sed -n 1p
dpkg -i "$1" >/dev/null
useradd -m -G vkmill member
useradd -m outsider
scans member
eventually shows ActiveState active
says "Serving on llvmpipe" systemctl status vkmill
[[ $(ps -o user= -C vkmilld) == vkmill ]]
passed "the package starts the service, which a member of its group can use"

scans member VKMILL_ADDRESS=ipc:///run/vkmill/rpc.sock
says "usermod -aG vkmill outsider" as outsider vkmill doctor
says "Permission denied" as outsider vkmill --connect ipc:///run/vkmill/rpc.sock status
says "only the daemon's owner" as member vkmill stop
passed "others are kept out of both transports, and a member cannot stop it"

says "is a CPU" journalctl -u vkmill -p notice..notice
eventually compgen -G '/var/cache/vkmill/pipelines-*' >/dev/null
systemd-analyze verify --man=no vkmill.service vkmill.socket vkmill-devices.service
systemd-analyze security --threshold=25 vkmill.service | tail -n 1
passed "the journal has priorities, the cache is written, and the units verify"

directory=$(stat -c %i /run/vkmill)
pkill -KILL vkmilld
eventually shows NRestarts 1
scans member
[[ $(stat -c %i /run/vkmill) == "$directory" ]]
passed "a killed daemon comes back in the same directory"

systemctl stop vkmill.service
shows Result success
says "stop vkmill.socket first" vkmilld --dir /run/vkmill
shows ActiveState inactive
configure "metrics-port = 9437"
scans member
says 'vkmill_jobs_total 1' curl --silent http://127.0.0.1:9437/metrics
passed "a client starts a stopped service, which reads its settings and serves metrics"

configure "hang-timeout = 0.02"
systemctl restart vkmill
pid=$(systemctl show --value -p MainPID vkmill)
seq 200000 >/tmp/keys
says "hung" vkmill sort /tmp/keys
eventually says "count of resets is 1" vkmill doctor
shows MainPID "$pid"
passed "after a hang the daemon replaces itself, within its sandbox"

configure "max-memory = lots"
systemctl restart vkmill 2>/dev/null || true
says "vkmilld.conf, line 1" journalctl -u vkmill -p err
scans member &
sleep 3
configure ""
wait $!
passed "a bad setting is named, and a waiting client is served once it is mended"

mkdir /etc/systemd/system/vkmill.service.d
printf '[Service]\nWatchdogSec=8\n' >/etc/systemd/system/vkmill.service.d/short.conf
systemctl daemon-reload
systemctl restart vkmill
sleep 20
shows NRestarts 0
pkill -STOP vkmilld
eventually shows NRestarts 1
says "Watchdog timeout" journalctl -u vkmill
scans member
passed "the watchdog leaves an idle daemon alone, and replaces a stuck one"

loginctl enable-linger outsider
runtime=XDG_RUNTIME_DIR=/run/user/$(id -u outsider)
eventually as outsider env "$runtime" systemctl --user enable --now vkmill.socket 2>/dev/null
scans outsider "$runtime"
eventually as outsider env "$runtime" systemctl --user --quiet is-active vkmill
as outsider env "$runtime" vkmill stop
scans outsider "$runtime"
says "--warm-up" ps -o args= -u outsider
passed "a user's own service starts on demand, and again after vkmill stop"

dpkg --purge vkmill >/dev/null
shows ActiveState inactive
[[ ! -e /run/vkmill && ! -e /var/cache/vkmill ]]
passed "purging the package stops the service, and removes its files"
echo "all checks passed"
