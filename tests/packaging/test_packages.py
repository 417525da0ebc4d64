"""Tests that each way of getting vkmill runs a job and builds the example, with no checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from daemons import PLAIN_BUILD
from manual import code_blocks

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = code_blocks((ROOT / "README.md").read_text(), "c")[0]
# This prefix runs a command in a mount namespace where the checkout is empty.
HIDE = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
HIDE += ['mount -t tmpfs none "$0" && exec "$@"', ROOT]
GLIBC = {"ld-linux", "libc", "libm", "libmvec", "libdl", "librt", "libpthread"}
CONSUMER = """
cmake_minimum_required(VERSION 3.22)
project(user C)
{}
add_executable(example example.c)
target_link_libraries(example vkmill::vkmill)
"""


def output(*command, cwd="/", stdin="", **variables):
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    result = subprocess.run(
        command, env=env, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def without_checkout():
    """Like output(), in a mount namespace with an empty checkout, if this user can have one."""
    if subprocess.run([*HIDE, "true"]).returncode:
        return output
    assert output(*HIDE, "ls", ROOT) == ""
    return lambda *command, **options: output(*HIDE, *command, **options)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    place = tmp_path_factory.mktemp("packages")
    output("cpack", "--config", PLAIN_BUILD / "CPackConfig.cmake", "-B", place)
    return place


@pytest.fixture(scope="module", params=["install", "deb", "tar.gz"])
def prefix(request, packages, tmp_path_factory):
    place = tmp_path_factory.mktemp("prefix")
    if request.param == "install":
        output("cmake", "--install", PLAIN_BUILD, "--prefix", place)
        return place
    [package] = packages.glob(f"*.{request.param}")
    if request.param == "deb":
        output("dpkg-deb", "--extract", package, place)
    else:
        output("tar", "-xf", package, "-C", place)
    [top] = place.iterdir()
    return top


def test_the_main_job_and_the_example(prefix, without_checkout, short_path):
    [library] = prefix.rglob("libvkmill.so")
    env = {"VKMILL_ADDRESS": "", "XDG_RUNTIME_DIR": short_path, "XDG_CACHE_HOME": short_path}
    (short_path / "example.c").write_text(EXAMPLE)
    (short_path / "CMakeLists.txt").write_text(CONSUMER.format("find_package(vkmill 0.1 REQUIRED)"))
    search = {"PKG_CONFIG_LIBDIR": library.parent / "pkgconfig"}
    flags = shlex.split(without_checkout("pkg-config", "--cflags", "--libs", "vkmill", **search))
    without_checkout(
        "cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "example.c", *flags, cwd=short_path
    )
    without_checkout("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=short_path)
    without_checkout("cmake", "--build", "build", cwd=short_path)

    with_daemon = shutil.copy(ROOT / "tests/with-daemon.sh", short_path)
    script = '"$0/bin/vkmill" scan && LD_LIBRARY_PATH=$1 ./a.out && build/example'
    command = [with_daemon, prefix / "bin", "--", "sh", "-c", script, prefix, library.parent]
    printed = without_checkout(*command, cwd=short_path, stdin="1 2 3 4", **env)
    assert printed == "1 3 6 10\n" * 3


def test_the_contents(prefix):
    for pattern in [
        "bin/vkmill-load",
        "lib*/**/libvkmill.so.0",
        "lib/systemd/system/vkmill.socket",
        "lib/sysusers.d/vkmill.conf",
        "share/systemd/user/vkmill.service",
        "share/doc/vkmill/CONTRIBUTING.md",
        "share/doc/vkmill/docs/admin/service.md",
        "share/doc/vkmill/licenses/nng.txt",
        "share/doc/vkmill/vkmilld.conf",
        "share/man/man1/vkmill-sort.1",
        "share/man/man3/vkmill.3",
        "share/zsh/site-functions/_vkmill",
        "share/fish/vendor_completions.d/vkmill.fish",
    ]:
        assert list(prefix.glob(pattern)), pattern
    assert r"\-\-max\-user\-memory" in (prefix / "share/man/man8/vkmilld.8").read_text()
    page = (prefix / "share/man/man1/vkmill.1").read_text()
    assert ".TP\nsearchsorted\n" in page and ".SH EXAMPLES\n.nf\n" in page
    unit = (prefix / "lib/systemd/system/vkmill.service").read_text()
    program = re.search(r"^ExecStart=(\S+)", unit, re.MULTILINE)[1]
    assert program in ("vkmilld", "/usr/bin/vkmilld", f"{prefix}/bin/vkmilld")


def assert_needs_only_glibc(paths):
    """Other libraries change their names between distributions, and a search path can hold "."."""
    files = [path for path in paths if path.is_file()]
    programs = [path for path in files if path.read_bytes()[:4] == b"\x7fELF"]
    assert programs
    for program in programs:
        section = output("readelf", "--dynamic", program)
        assert not re.search(r"\(R(UN)?PATH\)", section), program
        assert set(re.findall(r"\(NEEDED\).*\[(ld-linux|[^.]+)", section)) <= GLIBC, program


def test_the_programs_need_only_glibc(prefix):
    assert_needs_only_glibc(prefix.rglob("*"))


def test_the_programs_in_the_checkout_need_only_glibc():
    assert_needs_only_glibc(PLAIN_BUILD / "bin" / n for n in ("vkmill", "vkmilld", "vkmill-load"))
    assert_needs_only_glibc((PLAIN_BUILD / "python").rglob("*"))


def test_the_deb_names_what_it_needs(packages):
    [package] = packages.glob("*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert {item.split()[0] for item in depends.split(",")} == {
        "init-system-helpers",
        "libc6",
        "libmicrohttpd12",
        "libsystemd0",
        "libvulkan1",
    }


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("vkmill so", "softmax sort sort-offset"),
        ("vkmill --connect sort sta", "status"),
        ("vkmill status --j", "--json"),
        ("vkmill scan --op m", "max min"),
        ("vkmill scan -o ", ""),
        ("vkmilld --max-user-q", "--max-user-queue --max-user-queue-bytes"),
        ("vkmill-load --sc", "--scenario"),
    ],
)
def test_completion_in_bash(line, offers):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        read -r _ _ _ _ function _ < <(complete -p "$1"); "$function" "$1" "${!#}"
        echo "${COMPREPLY[@]}" """
    source = ROOT / "packaging/completions/vkmill.bash"
    path = f"{PLAIN_BUILD}/bin:{os.environ['PATH']}"
    printed = output("bash", "-c", script, source, *line.split(" "), PATH=path)
    assert sorted(printed.split()) == offers.split()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    place = tmp_path_factory.mktemp("git") / "vkmill"
    shutil.copytree(ROOT, place, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    identity = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in ["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "All"]:
        output("git", *words, cwd=place)
    return place


@pytest.mark.slow
def test_a_wheel_from_a_git_url_runs_the_manuals_examples(without_checkout, repository, short_path):
    """No other vkmill is on the PATH, so the package starts the daemon that it brings."""
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
    alone = ["--no-deps", "--no-index"]
    url = f"vkmill[dask] @ git+file://localhost{repository}"
    output(*pip, "wheel", *alone, "--no-build-isolation", url, cwd=short_path)
    [wheel] = short_path.glob("vkmill-*.whl")
    site = short_path / "site"
    output(*pip, "install", *alone, "--target", site, wheel)
    assert (site / "vkmill/py.typed").exists() and (site / "vkmill/licenses/nng.txt").exists()
    assert_needs_only_glibc(site.rglob("*"))

    pages = [
        (ROOT / name).read_text()
        for name in ("README.md", "docs/user/python.md", "docs/user/dask.md")
    ]
    examples = code_blocks("".join(pages), "python")
    env = {"VKMILL_ADDRESS": "", "XDG_RUNTIME_DIR": short_path, "XDG_CACHE_HOME": short_path}
    program = "\n".join([*examples, "print(vkmill.__file__)"])
    env |= {"PYTHONPATH": site, "PATH": site / "bin"}
    try:
        printed = output(sys.executable, stdin=program, **env | {"PATH": ""})
        assert printed.splitlines()[-1] == str(site / "vkmill/__init__.py")
        output("vkmill", "stop", **env)
        assert output("vkmill", "scan", stdin="1 2 3 4", **env) == "1 3 6 10\n"
    finally:
        subprocess.run([site / "bin/vkmill", "--connect", short_path / "vkmill", "stop"])


@pytest.mark.slow
def test_fetch_content_builds_the_client_alone(without_checkout, daemon, repository, tmp_path):
    fetch = f"""include(FetchContent)
        FetchContent_Declare(vkmill GIT_REPOSITORY "file://{repository}" GIT_TAG main)
        FetchContent_MakeAvailable(vkmill)"""
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER.format(fetch))
    (tmp_path / "example.c").write_text(EXAMPLE)
    without_checkout("cmake", "-GNinja", "-Bbuild", cwd=tmp_path)
    without_checkout("cmake", "--build", "build", cwd=tmp_path)
    cache = (tmp_path / "build/CMakeCache.txt").read_text()
    assert not re.search("=.*(glslang|vulkan|libuv)", cache)
    assert without_checkout(tmp_path / "build/example", VKMILL_ADDRESS=daemon.dir) == "1 3 6 10\n"


def configure(place, *options):
    command = ["cmake", "-GNinja", "-S", ROOT, "-B", place / "build", "-DVKMILL_DAEMON=OFF"]
    return subprocess.run([*command, *options], capture_output=True, text=True, timeout=300)


@pytest.mark.slow
def test_the_checkout_builds_without_the_daemon(daemon, tmp_path):
    result = configure(tmp_path, f"-DVKMILL_PLAIN_BUILD={PLAIN_BUILD}", "-DCMAKE_BUILD_TYPE=None")
    assert result.returncode == 0, result.stderr
    output("cmake", "--build", tmp_path / "build")
    assert not (tmp_path / "build/bin/vkmilld").exists()
    command = [tmp_path / "build/bin/vkmill", "--connect", daemon.dir, "scan"]
    assert output(*command, stdin="1 2 3 4") == "1 3 6 10\n"


@pytest.mark.parametrize(("major", "minor"), [(1, 5), (1, 8), (2, 0)])
def test_an_unfit_nng_is_refused(tmp_path, major, minor):
    (tmp_path / "include/nng").mkdir(parents=True)
    header = f"#define NNG_MAJOR_VERSION {major}\n#define NNG_MINOR_VERSION {minor}\n"
    (tmp_path / "include/nng/nng.h").write_text(header)
    (tmp_path / "libnng.a").touch()
    result = configure(tmp_path, f"-DNNG_ROOT={tmp_path}")
    assert result.returncode
    assert f"has nng {major}.{minor}. vkmill needs nng 1.9" in " ".join(result.stderr.split())


def test_an_altered_source_of_nng_is_refused(tmp_path):
    archive = tmp_path / "nng.tar.gz"
    archive.write_text("something else")
    result = configure(tmp_path, "-DVKMILL_SELF_CONTAINED=ON", f"-DNNG_ARCHIVE={archive}")
    assert result.returncode
    assert "its SHA-256 is not" in " ".join(result.stderr.split())
