#!/usr/bin/env bash
# Runs every linter, even after one has failed, on the files that git does not ignore.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"

need "${test_packages[@]}" git:git clang-format:clang-format clang-tidy:clang-tidy \
    shellcheck:shellcheck spirv-val:spirv-tools
need_python "$root/tests/requirements-lint.txt"
# clang-tidy needs each file's compiler flags, spirv-val the compiled shaders, and the check of
# structure the product's object files.
build_with_tests "$build" "${with_python[@]}" vkmilld vkmill vkmill-{cli,load,python}
cd "$root"

files() {
    git ls-files -z --cached --others --exclude-standard -- "$@"
}

shaders() {
    printf '%s\0' "$build"/shaders/*.spv
}

failed=()
# lint NAME [XARGS_OPTION...] COMMAND... runs the command on the files named on standard input.
lint() {
    say "$1"
    xargs -0 "${@:2}" || failed+=("$1")
}

lint clang-format clang-format --dry-run --Werror < <(files '*.[ch]' '*.cu')
lint shellcheck shellcheck --external-sources \
    < <(files '*.sh' '*.bash' run .ci/run 'packaging/debian/p*')
lint "ruff check" "$venv/bin/ruff" check --quiet < <(files '*.py' '*.pyi')
lint "ruff format" "$venv/bin/ruff" format --check --quiet < <(files '*.py' '*.pyi')
lint mypy "$venv/bin/mypy" < <(files '*.py' '*.pyi' ':!*/test_*' ':!*/conftest.py' \
    ':!tests/support' ':!tests/python')
lint structure "$venv/bin/python" scripts/check_structure.py "$root" "$build" </dev/null
lint spirv-val -n 1 spirv-val --target-env vulkan1.2 --scalar-block-layout < <(shaders)
# The analyser spends most of its time on the few functions whose paths it cannot exhaust.
depth=()
[[ ${VKMILL_FULL:-} == 1 ]] ||
    depth=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=40000})
# Without carets, clang does not count the warnings that it hides in system headers. It ignores
# one of GCC's flags for link-time optimisation.
lint clang-tidy -n 1 -P "$(nproc)" clang-tidy --quiet -p "$build" "${depth[@]}" \
    --extra-arg={-fno-caret-diagnostics,-Wno-ignored-optimization-argument} < <(files '*.c')

if ((${#failed[@]} > 0)); then
    say "Failed: ${failed[*]}"
    exit 1
fi
say "All linters passed"
