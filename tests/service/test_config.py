"""Tests vkmilld's configuration file, and the values of its options."""

import re
from pathlib import Path

import pytest
from lane import Lane
from wire import MIB

ROOT = Path(__file__).parents[2]


def limits_of(daemon):
    with Lane(daemon.dir) as client:
        return client.call("hello")["limits"], client.status()


def test_a_file_as_people_save_it_and_a_flag_that_overrides_it(start_daemon, tmp_path):
    lines = [
        "\ufeff# " + "long " * 99,
        "[VKMILLD]",
        "",
        "Max_Memory: 64 MiB   # inline",
        "\t--max-user-memory='25%' ; inline",
        "  max-client-queue = 7",
        "no-import = True",
        'max-clients="10"',
    ]
    (tmp_path / "vkmill").mkdir()
    (tmp_path / "vkmill/vkmilld.conf").write_bytes("\r\n".join(lines).encode())
    daemon = start_daemon("--max-client-queue=9", env={"XDG_CONFIG_HOME": str(tmp_path)})
    limits, status = limits_of(daemon)
    assert (limits["user_memory_bytes"], limits["in_flight"]) == (16 * MIB, 9)
    assert limits["user_clients"] == 10
    assert not status["device"]["shares_in_place"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"\n\nmax-memroy = 1G", 'line 3: unknown setting "max-memroy"'),
        (b"# a\r# b\r\nwarm-up = maybe", "line 3: warm-up"),
        (b"max-memory = 1GB", "line 1: max-memory needs a size"),
        (b"max-memory = 101%", "max-memory needs a size"),
        (b"max-memory =", "max-memory needs a size"),
        (b"max-client-queue = 257", "from 1 to 256"),
        (b"warm-up = maybe", "yes or no"),
        (b"warm-up\nnonsense = 1", "line 1: a setting is written NAME = VALUE"),
        (b"device = 0\ndevice = 1", "line 2: device is set twice"),
        (b"cache-dir = ~/cache", "starts with /"),
        (b"ready-fd = 1", "only on the command line"),
        (b"[vkmilld] device = 7", "a line of its own"),
        (b"max-user-queue-bytes = 1M", "at least 32M"),
        (b"[other]\ndevice = 0", "[other]"),
        (b"device = " + b"x" * 300, "too long"),
        ("device = 0".encode("utf-16"), "not UTF-8"),
        (b"#" * (2 * MIB), "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file(command, tmp_path, text, cause):
    (tmp_path / "bad.conf").write_bytes(text)
    result = command("--config", tmp_path / "bad.conf", program="vkmilld")
    assert result.returncode == 2
    assert cause in result.stderr and "bad.conf" in result.stderr


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "Is a directory")])
def test_a_file_that_cannot_be_read(command, tmp_path, name, cause):
    result = command("--config", tmp_path / name, program="vkmilld")
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize(
    ("program", "flag"),
    [
        ("vkmilld", "--vers"),
        ("vkmilld", "--warm-up=1"),
        ("vkmill-load", "--vers"),
        ("vkmill", "--vers"),
    ],
)
def test_options_are_spelled_in_full(command, program, flag):
    assert command(flag, program=program).returncode == 2
    assert command("-h", program=program).stdout.startswith("Usage: ")


def test_the_sample_shows_the_defaults_of_a_shared_daemon(start_daemon, tmp_path):
    sample = (ROOT / "systemd/vkmilld.conf").read_text()
    (tmp_path / "all.conf").write_text(re.sub(r"^#(?=max-)", "", sample, flags=re.MULTILINE))
    group = ("--group", tmp_path.stat().st_gid)
    configured = limits_of(start_daemon(*group, "--config", tmp_path / "all.conf"))
    assert configured[0] == limits_of(start_daemon(*group))[0]


def test_the_manual_has_every_option(command):
    manual = (ROOT / "docs/admin/daemon.md").read_text()
    flags = re.findall(r"^  (--[a-z-]+)", command("--help", program="vkmilld").stdout, re.MULTILINE)
    assert len(flags) > 20
    assert [flag for flag in flags if not re.search(rf"`{flag}[ `]", manual)] == []
