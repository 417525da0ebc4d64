#!/usr/bin/env bash
# Builds the .deb, the .tar.gz and the wheel in build/packages. They run wherever glibc is at least
# as new as this machine's.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"

need dpkg-shlibdeps:dpkg-dev file:file
need_python "$root/packaging/requirements.txt"
build_programs
rm -rf "$build/packages" "$build/wheel"
cpack --config "$build/CPackConfig.cmake"
"$venv/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
    --config-settings "cmake.define.NNG_ROOT=${NNG_ROOT:-}" \
    --config-settings "cmake.define.VKMILL_PLAIN_BUILD=$build" --wheel-dir "$build/wheel" "$root"
# auditwheel reads what the wheel's programs need, and gives it the oldest manylinux tag that holds.
PATH=$venv/bin:$PATH auditwheel repair --wheel-dir "$build/packages" "$build"/wheel/*.whl
