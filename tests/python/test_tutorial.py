"""The tutorial's commands and Python code print what the page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

from daemons import PATIENCE_SECONDS, PLAIN_BUILD

PAGE = (Path(__file__).parents[2] / "docs/user/tutorial.md").read_text()


def test_the_tutorial_prints_what_it_shows(own_daemon, tmp_path):
    environment = os.environ | {
        "VKMILL_ADDRESS": str(own_daemon().dir),
        "PYTHONPATH": str(PLAIN_BUILD / "python"),
        "PATH": f"{PLAIN_BUILD / 'bin'}:{os.environ['PATH']}",
    }

    def output_of(*words):
        return subprocess.check_output(
            words, cwd=tmp_path, env=environment, text=True, timeout=PATIENCE_SECONDS
        )

    def follow(session):
        commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
        assert commands
        for command, shown in commands:
            assert output_of("sh", "-c", command) == shown, command

    *before, clean_up = re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL)
    follow("".join(before))
    code = "".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
    shown = re.findall(r"^print\(.*\)\s+# (.*)", code, re.MULTILINE)
    assert len(shown) == 3
    assert output_of(sys.executable, "-c", code).splitlines() == shown
    follow(clean_up)
