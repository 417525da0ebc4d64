#!/usr/bin/env bash
# Runs every test on a sanitised build, on lavapipe, and counts the results.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
checked=$build/sanitized

need "${build_packages[@]}" libcmocka-dev vulkan-validationlayers c++:g++
need_venv "$root/tests/requirements.txt"
build_programs
build_with_tests "$checked" -DVKMILL_SANITIZE=ON -DVKMILL_WERROR=ON

# The same driver on every machine, whatever GPU it has. Older loaders read the second name.
lavapipe=$(printf '%s:' /usr/share/vulkan/icd.d/lvp_icd*.json)
export VK_DRIVER_FILES=${lavapipe%:} VK_ICD_FILENAMES=${lavapipe%:}
# Compiling kernels is most of the tests' time, and LLVM's optimiser much of that. A full run
# keeps it.
[[ ${VKMILL_FULL:-} == 1 ]] || export GALLIVM_PERF=nopt
# Each test's daemon has a cache directory of its own, but they need not compile a kernel again.
export MESA_SHADER_CACHE_DIR=${MESA_SHADER_CACHE_DIR:-$checked/mesa-cache}
# The driver allocates so often that ASan's default bookkeeping shows in the time. For whole stacks
# of allocation in a report, run the test alone.
export ASAN_OPTIONS=malloc_context_size=2:quarantine_size_mb=16
export LSAN_OPTIONS="suppressions='$root/tests/lsan.supp':print_suppressions=0"
export UBSAN_OPTIONS=print_stacktrace=1
export VKMILL_BUILD=$checked
unset VKMILL_ADDRESS

cd "$root"
rm -f "$checked"/{ctest,pytest}.xml
status=0
say "Running the C tests, and the Python tests beside them"
"$venv/bin/pytest" --quiet --junit-xml "$checked/pytest.xml" >"$checked/pytest.log" 2>&1 &
pytest=$!
trap 'kill "$pytest" 2>/dev/null; exit 130' INT TERM
ctest --test-dir "$checked" --parallel "$(nproc)" --output-on-failure --no-tests=error \
    --output-junit "$checked/ctest.xml" || status=1
wait "$pytest" || status=1
cat "$checked/pytest.log"
"$venv/bin/python" scripts/count_results.py "$checked"/{ctest,pytest}.xml || status=1
exit "$status"
