#!/usr/bin/env bash
# in-vm.sh PACKAGE.deb installs the package in a new Debian 12 machine under QEMU, and runs
# checks.sh there. It needs root and an x86-64 host, and keeps the machine's files in build/vm.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=$(dirname "$(dirname "$here")")
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
package=${1:?usage: $0 PACKAGE.deb}
vm=$build/vm

need debootstrap:debootstrap qemu-system-x86_64:qemu-system-x86 mke2fs:e2fsprogs
if [[ ! -d $vm/base ]]; then
    say "Making the machine's files"
    packages=(systemd-sysv udev dbus dbus-user-session libpam-systemd linux-image-cloud-amd64
        initramfs-tools kmod procps curl mesa-vulkan-drivers libmicrohttpd12)
    rm -rf "$vm/new"
    mkdir -p "$vm"
    debootstrap --variant=minbase --include="$(IFS=, && echo "${packages[*]}")" bookworm "$vm/new"
    mv "$vm/new" "$vm/base"
fi
cp "$package" "$vm/base/root/vkmill.deb"
cp "$here/checks.sh" "$vm/base/root/"
cat >"$vm/base/etc/systemd/system/checks.service" <<'END'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/root/checks.sh /root/vkmill.deb
StandardOutput=file:/dev/ttyS0
END
rm -f "$vm/disk"
mke2fs -q -t ext4 -d "$vm/base" "$vm/disk" 2G

say "Starting the machine"
kernel=("$vm"/base/boot/vmlinuz-*) initrd=("$vm"/base/boot/initrd.img-*)
timeout 1800 qemu-system-x86_64 -accel tcg -cpu Nehalem -m 3G -nic none -nographic -no-reboot \
    -drive "file=$vm/disk,format=raw,if=virtio" -kernel "${kernel[0]}" -initrd "${initrd[0]}" \
    -append "root=/dev/vda rw quiet panic=-1 systemd.unit=checks.service" </dev/null |
    tee "$vm/log"
grep -q "all checks passed" "$vm/log"
