# shellcheck shell=bash
# Functions that install what is missing, and build. A script sets $root to the repository, and then
# sources this file. Progress goes to standard error.

build=${root:?}/build
venv=$build/venv

say() {
    echo "== $*" >&2
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=120 "$@" >&2
}

installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

# need ITEM... installs Debian packages. An item is PACKAGE, or COMMAND:PACKAGE to install the
# package only if the command is missing.
need() {
    local item missing=()
    for item in "$@"; do
        if [[ $item == *:* ]]; then
            command -v "${item%:*}" >/dev/null || missing+=("${item#*:}")
        else
            installed "$item" || missing+=("$item")
        fi
    done
    ((${#missing[@]} > 0)) || return 0
    if ! command -v apt-get >/dev/null; then
        say "There is no apt here. Assuming that you have the equivalents of: ${missing[*]}"
        return 0
    fi
    say "Installing ${missing[*]}"
    # One broken source fails the update, while the lists that matter may well be fresh.
    apt_get update || true
    if ! apt_get install -y --no-install-recommends "${missing[@]}" 2>&1 | tail -n 5 >&2; then
        say "Could not install ${missing[*]}. Install them as root, then run this again."
        exit 1
    fi
}

# need_venv REQUIREMENTS_FILE installs into build/venv. It uses no network if nothing is missing.
need_venv() {
    need python3:python3
    if [[ ! -x $venv/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || need python3-venv
        python3 -m venv --clear "$venv"
    fi
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$1" >&2
}

# need_python REQUIREMENTS_FILE also installs Python's headers, for a build with ${with_python[@]}.
need_python() {
    need_venv "$1"
    local headers
    headers=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [[ -e $headers/Python.h ]] || need python3-dev
}

# shellcheck disable=SC2034
with_python=(-DVKMILL_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python")

# Mesa brings lavapipe, which runs on any CPU, and the drivers of AMD and Intel.
build_packages=(cc:gcc libc6-dev cmake:cmake ninja:ninja-build ca-certificates
    glslangValidator:glslang-tools libvulkan-dev mesa-vulkan-drivers libuv1-dev libmsgpack-dev
    libcsv-dev libsystemd-dev libmicrohttpd-dev libinih-dev libjson-c-dev help2man:help2man)
test_packages=("${build_packages[@]}" pkg-config:pkg-config libcmocka-dev)

# cmake_build DIRECTORY [-DOPTION...] [TARGET...] configures and builds in that directory.
cmake_build() {
    local directory=$1 word options=() targets=()
    for word in "${@:2}"; do
        if [[ $word == -D* ]]; then options+=("$word"); else targets+=("$word"); fi
    done
    say "Building in ${directory#"$root"/}"
    # The variable, unlike -G, yields to the generator of a directory that is already configured.
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$directory" --log-level=WARNING \
        "-DNNG_ROOT=${NNG_ROOT:-}" "-DNNG_ARCHIVE=${NNG_ARCHIVE:-}" "${options[@]}" >/dev/null
    cmake --build "$directory" --parallel "$(nproc)" --target "${targets[@]:-all}" >&2
}

# shellcheck disable=SC2120
build_programs() {
    need "${build_packages[@]}"
    cmake_build "$build" -DVKMILL_SELF_CONTAINED=ON -DVKMILL_TESTS=OFF "$@"
}

# build_with_tests is cmake_build with the tests turned on.
build_with_tests() {
    need "${test_packages[@]}"
    cmake_build "$@" -DVKMILL_TESTS=ON
}
