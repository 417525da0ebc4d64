#!/usr/bin/env bash
# Tries the kernels on other drivers than the system's lavapipe:
# - A current lavapipe, spirv-val and validation layer, which micromamba installs from conda-forge
#   into build/drivers.
# - The system's RADV, which compiles the kernels for an AMD Navi 21 and runs none.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
tools=(mesa-lavapipe=26.2.3 spirv-tools=2026.4 vulkan-validation-layers=1.4.341.0)
current=$build/drivers

need_current_tools() {
    [[ $(cat "$current/wanted" 2>/dev/null) != "${tools[*]}" ]] || return 0
    if ! command -v micromamba >/dev/null; then
        say "Installing ${tools[*]} needs micromamba on PATH."
        exit 1
    fi
    say "Installing ${tools[*]}"
    micromamba create --quiet --yes --prefix "$current" --override-channels --channel conda-forge \
        "${tools[@]}"
    echo "${tools[*]}" >"$current/wanted"
}

failed=()
# check NAME COMMAND... runs the command, and notes the name if it fails.
check() {
    say "$1"
    "${@:2}" || failed+=("$1")
}

validate_shaders() {
    printf '%s\0' "$build"/shaders/*.spv |
        xargs -0 -n 1 "$current/bin/spirv-val" --target-env vulkan1.2 --scalar-block-layout
}

# conform [DAEMON_FLAG...] -- [CONFORMANCE_FLAG...] runs vkmill-conformance on a new daemon.
conform() {
    local flags=()
    while [[ $1 != -- ]]; do
        flags+=("$1")
        shift
    done
    tests/with-daemon.sh "$build/bin" "${flags[@]}" -- "$build/bin/vkmill-conformance" "${@:2}"
}

# cached_kernels lists the kernels that lavapipe stores in an empty shader cache for one job.
cached_kernels() {
    local cache=$current/empty-cache
    rm -rf "$cache"
    MESA_SHADER_CACHE_DIR=$cache tests/with-daemon.sh "$build/bin" -- \
        "$build/bin/vkmill" reduce <(echo 1 2) >/dev/null &&
        find "$cache" -path '*/mesa_shader_cache/??/*' -type f | sort
}

count_common_lines() {
    comm -12 <(echo "$1") <(echo "$2") | grep -c .
}

# Lavapipe hashes the optimiser's setting into the name of each kernel that it caches. So the names
# show which setting the driver took from the daemon, and no job needs to be timed.
optimiser_is_on() {
    local default on off
    default=$(cached_kernels)
    on=$(count_common_lines "$default" "$(GALLIVM_PERF='' cached_kernels)")
    off=$(count_common_lines "$default" "$(GALLIVM_PERF=nopt cached_kernels)")
    echo "Of the daemon's kernels, $on match those built with the optimiser, and $off without."
    ((on > 0 && off == 0))
}

need_current_tools
need_python "$root/tests/requirements.txt"
build_with_tests "$build" "${with_python[@]}" \
    vkmilld{,-faulty} vkmill-{cli,conformance,compile-kernels,python}
cd "$root"
export MESA_SHADER_CACHE_DIR=$current/cache XDG_CONFIG_HOME=/dev/null VKMILL_BUILD=$build
unset VKMILL_ADDRESS VK_ICD_FILENAMES GALLIVM_PERF

check "a current spirv-val" validate_shaders

VK_DRIVER_FILES=$(echo "$current"/share/vulkan/icd.d/lvp_icd*.json)
export VK_DRIVER_FILES
check "conformance on a current lavapipe" conform -- --door lane --seed 26 --sample 100
LD_LIBRARY_PATH=$current/lib VK_LAYER_PATH=$current/share/vulkan/explicit_layer.d \
    check "a current validation layer" conform --validate -- --filter known/ --filter /paths/
check "LLVM's optimiser" optimiser_is_on
check "arrays at the edges of mappings, and devices without f64" \
    "$venv/bin/pytest" --quiet tests/faults/test_guard_pages.py tests/python/test_python_f64.py

# With RADV_FORCE_FAMILY, RADV offers a GPU of that family, which compiles but runs nothing.
VK_DRIVER_FILES=$(echo /usr/share/vulkan/icd.d/radeon_icd*.json)
RADV_FORCE_FAMILY=navi21 check "RADV with subgroups of 32 and 64" \
    xargs -n 1 -P 2 "$build/bin/vkmill-compile-kernels" <<<"32 64"

if ((${#failed[@]} > 0)); then
    printf '== Failed: %s\n' "${failed[@]}" >&2
    exit 1
fi
say "The kernels passed on all drivers"
