"""Each way of getting vkmill runs a job and builds the README's example, with no checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from daemons import PLAIN_BUILD

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = re.search(r"```c\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
HIDE = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
HIDE += ['mount -t tmpfs none "$0" && exec "$@"', ROOT]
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
def afar():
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


def test_the_main_job_and_the_example(prefix, afar, short_path):
    [library] = prefix.rglob("libvkmill.so")
    env = {"VKMILL_ADDRESS": "", "XDG_RUNTIME_DIR": short_path, "XDG_CACHE_HOME": short_path}
    (short_path / "example.c").write_text(EXAMPLE)
    (short_path / "CMakeLists.txt").write_text(CONSUMER.format("find_package(vkmill 0.1 REQUIRED)"))
    search = {"PKG_CONFIG_LIBDIR": library.parent / "pkgconfig"}
    flags = shlex.split(afar("pkg-config", "--cflags", "--libs", "vkmill", **search))
    afar("cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "example.c", *flags, cwd=short_path)
    afar("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=short_path)
    afar("cmake", "--build", "build", cwd=short_path)

    with_daemon = shutil.copy(ROOT / "tests/with-daemon.sh", short_path)
    script = '"$0/bin/vkmill" scan && LD_LIBRARY_PATH=$1 ./a.out && build/example'
    command = [with_daemon, prefix / "bin", "--", "sh", "-c", script, prefix, library.parent]
    printed = afar(*command, cwd=short_path, stdin="1 2 3 4", **env)
    assert printed == "1 3 6 10\n" * 3


def test_the_contents(prefix):
    for pattern in [
        "bin/vkmill-load",
        "lib*/**/libvkmill.so.0",
        "lib/systemd/system/vkmill.socket",
        "lib/sysusers.d/vkmill.conf",
        "share/systemd/user/vkmill.service",
        "share/doc/vkmill/docs/operators.md",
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
    if list(prefix.rglob("libmbedtls*")):
        assert list(prefix.glob("share/doc/vkmill/licenses/nng/*"))
    unit = (prefix / "lib/systemd/system/vkmill.service").read_text()
    program = re.search(r"^ExecStart=(\S+)", unit, re.MULTILINE)[1]
    assert program in ("vkmilld", "/usr/bin/vkmilld", f"{prefix}/bin/vkmilld")


def test_the_deb_names_what_it_needs(packages):
    [package] = packages.glob("*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libvulkan1", "libuv1", "libsystemd0"))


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


def test_a_wheel_from_a_git_url_runs_the_manuals_examples(afar, repository, short_path):
    """It starts the daemon that is installed, and loads no library from elsewhere but glibc's."""
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
    alone = ["--no-deps", "--no-index"]
    output(
        *pip,
        "wheel",
        *alone,
        "--no-build-isolation",
        f"vkmill[dask] @ git+file://localhost{repository}",
        cwd=short_path,
    )
    [wheel] = short_path.glob("vkmill-*.whl")
    site, prefix = short_path / "site", short_path / "prefix"
    output(*pip, "install", *alone, "--target", site, wheel)
    output("cmake", "--install", PLAIN_BUILD, "--prefix", prefix)
    assert (site / "vkmill/py.typed").exists() and list(site.glob("vkmill/licenses/*nng*/*"))
    [module] = site.glob("vkmill/_native*.so")
    loaded = re.findall(r"(\S+) => (\S+)", afar("ldd", module))
    foreign = {name.split(".")[0] for name, path in loaded if not path.startswith(str(site))}
    assert foreign <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s"}

    pages = [(ROOT / name).read_text() for name in ("README.md", "docs/python.md", "docs/dask.md")]
    examples = re.findall(r"```python\n(.*?)```", "".join(pages), re.DOTALL)
    env = {"VKMILL_ADDRESS": "", "XDG_RUNTIME_DIR": short_path, "XDG_CACHE_HOME": short_path}
    program = "\n".join([*examples, "print(vkmill.__file__)"])
    try:
        printed = output(sys.executable, stdin=program, PYTHONPATH=site, PATH=prefix / "bin", **env)
    finally:
        subprocess.run([prefix / "bin/vkmill", "--connect", short_path / "vkmill", "stop"])
    assert printed.splitlines()[-1] == str(site / "vkmill/__init__.py")


def test_fetch_content_builds_the_client_alone(afar, daemon, repository, tmp_path):
    """Of all the packages, pkg-config can find only msgpack-c, and CMake has no glslang."""
    known = tmp_path / "pkgconfig"
    known.mkdir()
    for line in output("pkg-config", "--list-all").splitlines():
        if line.startswith("msgpack"):
            name = line.split()[0]
            folder = output("pkg-config", "--variable=pcfiledir", name).strip()
            shutil.copy(f"{folder}/{name}.pc", known)

    fetch = f"""include(FetchContent)
        FetchContent_Declare(vkmill GIT_REPOSITORY "file://{repository}" GIT_TAG main)
        FetchContent_MakeAvailable(vkmill)"""
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER.format(fetch))
    (tmp_path / "example.c").write_text(EXAMPLE)
    afar("cmake", "-GNinja", "-Bbuild", cwd=tmp_path, PKG_CONFIG_LIBDIR=known, PKG_CONFIG_PATH="")
    afar("cmake", "--build", "build", cwd=tmp_path)
    assert "GLSLANG" not in (tmp_path / "build/CMakeCache.txt").read_text()
    assert not re.search("vulkan|libuv", afar("ldd", tmp_path / "build/example"))
    assert afar(tmp_path / "build/example", VKMILL_ADDRESS=daemon.dir) == "1 3 6 10\n"
