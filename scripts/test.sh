#!/usr/bin/env bash
# scripts/test.sh [--slow | --full] runs tests on sanitised builds, on lavapipe, and counts the
# results. It leaves out ThreadSanitizer, fuzzing and the tests labelled `slow`. With --slow it runs
# only those, and with --full it runs everything.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
checked=$build/sanitized
threaded=$build/threaded

case ${1:-} in
--full)
    export VKMILL_FULL=1
    with_slow=true for_pytest=() for_ctest=()
    ;;
--slow) with_slow=true for_pytest=(-m slow) for_ctest=(--label-regex slow) ;;
*) with_slow=false for_pytest=(-m "not slow") for_ctest=(--label-exclude slow) ;;
esac

# Debian 12 has promtool only in the server's package, which would start a service if installed.
need_promtool() {
    local package=prometheus
    PATH=$PATH:$build/prometheus/usr/bin
    ! command -v promtool >/dev/null || return 0
    say "Unpacking promtool into build/prometheus"
    apt_get update || true
    ! apt-cache show promtool 2>/dev/null | grep ^Filename >/dev/null || package=promtool
    mkdir -p "$build/prometheus"
    (
        cd "$build/prometheus"
        apt-get -qq download "$package" 2>/dev/null
        dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x ./usr/bin/promtool
        rm ./*.deb
    )
}

need "${test_packages[@]}" vulkan-validationlayers c++:g++ git:git file:file \
    dpkg-shlibdeps:dpkg-dev systemd-analyze:systemd pkill:procps
need_promtool
need_python "$root/tests/requirements.txt"
build_programs "${with_python[@]}"
options=(-DVKMILL_WERROR=ON "-DVKMILL_PLAIN_BUILD=$build" -DCMAKE_BUILD_TYPE=Checked
    "-DCMAKE_C_FLAGS_CHECKED=-O1 -g1")
build_with_tests "$checked" "${options[@]}" -DVKMILL_SANITIZE=address
if $with_slow; then
    build_with_tests "$threaded" "${options[@]}" -DVKMILL_SANITIZE=thread \
        vkmilld vkmilld-faulty vkmill-cli vkmill-crowd test_client_jobs
fi

# The tests use lavapipe whatever GPU the machine has. Older loaders read the second variable.
lavapipe=$(printf '%s:' /usr/share/vulkan/icd.d/lvp_icd*.json)
export VK_DRIVER_FILES=${lavapipe%:} VK_ICD_FILENAMES=${lavapipe%:}
# Each test's daemon has a cache directory of its own, but they need not compile a kernel again.
export MESA_SHADER_CACHE_DIR=${MESA_SHADER_CACHE_DIR:-$checked/mesa-cache}
# The driver allocates so often that ASan's default bookkeeping shows in the time. For whole stacks
# of allocation in a report, run the test alone.
export ASAN_OPTIONS=malloc_context_size=2:quarantine_size_mb=16
export LSAN_OPTIONS="suppressions='$root/tests/lsan.supp':print_suppressions=0"
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0
export VKMILL_BUILD=$checked VKMILL_PLAIN_BUILD=$build XDG_CONFIG_HOME=/dev/null
unset VKMILL_ADDRESS GALLIVM_PERF

# GCC 12's ThreadSanitizer cannot start where the kernel spreads mappings widely.
race_tests() {
    local fixed=(setarch --addr-no-randomize) result=0
    VKMILL_BUILD=$threaded VKMILL_CROWD_DIVISOR=10 "${fixed[@]}" "$venv/bin/pytest" --quiet \
        --junit-xml "$checked/races.xml" -k "killed_at_random or at_once or lost or together" \
        tests/faults/test_{crowds,device,polling_faults}.py || result=1
    "${fixed[@]}" tests/with-daemon.sh "$threaded/bin" -- "$threaded/tests/bin/test_client_jobs" \
        >"$checked/jobs.log" 2>&1 || { cat "$checked/jobs.log" && result=1; }
    return "$result"
}

cd "$root"
rm -f "$checked"/{ctest,pytest,races}.xml
status=0
results=("$checked"/{ctest,pytest}.xml)
say "Running the C tests, and beside them the Python tests"
"$venv/bin/pytest" --quiet "${for_pytest[@]}" --junit-xml "$checked/pytest.xml" \
    >"$checked/pytest.log" 2>&1 &
python_tests=$!
trap 'pkill -P "$python_tests"; kill "$python_tests" 2>/dev/null; exit 130' INT TERM
# The Python tests run one at a time and would end last, so CTest gets a lower priority.
nice -n 5 ctest --test-dir "$checked" --parallel "$(nproc)" --output-on-failure --no-tests=error \
    "${for_ctest[@]}" --output-junit "$checked/ctest.xml" || status=1
if $with_slow; then
    say "Running ThreadSanitizer's tests and the fuzz targets"
    results+=("$checked/races.xml")
    race_tests || status=1
    scripts/fuzz.sh || status=1
fi
wait "$python_tests" || status=1
cat "$checked/pytest.log"
"$venv/bin/python" scripts/count_results.py "${results[@]}" || status=1
exit "$status"
