#!/usr/bin/env bash
# checks.sh FUNCTION does what a new user would, on one of the machines of in-chroots.sh.
# shellcheck disable=SC2317 # ShellCheck takes a function called by a variable for dead code.
set -euo pipefail

install_packages() {
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "$@" >/dev/null
}

# expect TEXT COMMAND... requires that the command prints the text, on either stream.
expect() {
    local printed
    printed=$("${@:2}" 2>&1) || true
    [[ $printed == *"$1"* ]] && return
    printf '%s\nprinted this, without "%s":\n%s\n' "${*:2}" "$1" "$printed" >&2
    return 1
}

# pip_install REQUIREMENT installs it into the environment /opt/venv.
pip_install() {
    install_packages python3-venv ca-certificates
    python3 -m venv /opt/venv
    /opt/venv/bin/pip install --quiet "$1"
}

python_sum() {
    /opt/venv/bin/python -c 'import vkmill; print("the sum is", vkmill.sum([1, 2]))'
}

# scan_with VKMILL runs a scan of several tiles, on a daemon that this command starts.
scan_with() {
    expect "the last is 8590524426" bash -c \
        "printf 'the last is ' && seq 131076 | $1 scan 2>/dev/null | tail -n 1"
    "$1" stop
}

demo() {
    cp -r /exchange/vkmill /root
    /root/vkmill/run demo 2>/root/log || { tail -n 40 /root/log && return 1; }
}

package() {
    /root/vkmill/run package >/root/log 2>&1 || { tail -n 40 /root/log && return 1; }
    cp -r /root/vkmill/build/packages /exchange
    expect manylinux_2_ ls /exchange/packages
    [[ $(</etc/debian_version) != 12.* ]] || expect manylinux_2_34 ls /exchange/packages
}

tests() {
    /root/vkmill/run test
}

wheel_without_a_driver() {
    pip_install /exchange/packages/*.whl
    expect libvulkan1 python_sum
}

wheel() {
    install_packages libvulkan1 mesa-vulkan-drivers
    expect "the sum is 3" python_sum
    /opt/venv/bin/vkmill stop
    scan_with /opt/venv/bin/vkmill
    expect llvmpipe /opt/venv/bin/vkmilld --list-devices
}

archive() {
    tar -xf /exchange/packages/*.tar.gz -C /opt
    scan_with /opt/vkmill-*/bin/vkmill
}

deb() {
    install_packages /exchange/packages/*.deb
    scan_with vkmill
}

serve_once() {
    timeout 600 /root/vkmill/build/bin/vkmilld --dir /exchange/run
}

client_of_a_mounted_daemon() {
    pip_install /exchange/packages/*.whl
    export VKMILL_ADDRESS=/exchange/run
    [[ $(ldconfig -p) != *libvulkan* ]]
    expect "the sum is 3" python_sum
    scan_with /opt/venv/bin/vkmill
}

# The packages are those that the manual lists.
git_url() {
    local packages
    read -ra packages < <(sed -n '/^sudo apt install git/,/^```/p' \
        /exchange/vkmill/docs/user/python.md | tr -d '\\`\n' && echo)
    install_packages "${packages[@]:3}" mesa-vulkan-drivers
    rm -r /opt/venv
    pip_install "vkmill @ git+file://localhost/exchange/vkmill"
    expect "the sum is 3" python_sum
    /opt/venv/bin/vkmill stop
}

"$1"
