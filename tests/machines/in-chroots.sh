#!/usr/bin/env bash
# in-chroots.sh [--test] [SUITE...] follows the README on a bare Debian 12 and 13, or on the given
# suites, each in a new chroot under build/machines. It needs root, and takes the last commit.
#
# Each system runs `./run demo`, or with --test also `./run test`, and the first builds the
# packages. Each then runs the wheel, the archive and the .deb with only a Vulkan loader and driver,
# the wheel with neither beside a mounted daemon, and an install from a git URL.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=$(dirname "$(dirname "$here")")
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
machines=$build/machines
# Each machine has this directory as /exchange.
exchange=$machines/exchange

with_tests=false
if [[ ${1:-} == --test ]]; then
    with_tests=true
    shift
fi
suites=("$@")
((${#suites[@]} > 0)) || suites=(bookworm trixie)

# new_machine SUITE NAME makes a bare system, with the host's network settings.
new_machine() {
    local base=$machines/$1 file
    if [[ ! -d $base ]]; then
        say "Making a bare $1"
        rm -rf "$base.new"
        debootstrap --variant=minbase "$1" "$base.new" >/dev/null
        mv "$base.new" "$base"
    fi
    rm -rf "${machines:?}/$2"
    cp -a "$base" "$machines/$2"
    mkdir "$machines/$2/exchange"
    for file in /etc/{hosts,resolv.conf,pip.conf} /usr/local/share/ca-certificates/*; do
        [[ ! -e $file ]] || cp -rL --parents "$file" "$machines/$2"
    done
}

# on NAME CHECK runs that function of checks.sh. Its mounts and processes end with it.
on() {
    say "$1: $2"
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child sh -ec '
        mount --bind "$0" "$0"
        mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        mount -t proc proc "$0/proc"
        mount --bind "$1" "$0/exchange"
        exec chroot "$0" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
            PIP_CERT=/etc/ssl/certs/ca-certificates.crt /exchange/checks.sh "$2"
    ' "$machines/$1" "$exchange" "$2"
}

need debootstrap:debootstrap git:git
rm -rf "$exchange"
mkdir -p "$exchange"
cp "$here/checks.sh" "$exchange"
git clone --quiet "$root" "$exchange/vkmill"

for suite in "${suites[@]}"; do
    new_machine "$suite" developer
    on developer demo
    [[ -d $exchange/packages ]] || on developer package
    ! "$with_tests" || on developer tests

    new_machine "$suite" user
    on user wheel_without_a_driver
    on user wheel
    on user archive
    on developer serve_once &
    new_machine "$suite" container
    on container client_of_a_mounted_daemon
    wait $!
    on user deb
    on container git_url
done
rm -rf "$machines"/{developer,user,container}
say "All checks passed on ${suites[*]}"
