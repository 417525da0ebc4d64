"""Reads the examples in the manual's pages, for the tests that run them."""

import re


def code_blocks(page, language):
    """Returns the text of each fenced block of that language."""
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def assert_prints_as_shown(session, output_of):
    """Passes each `$` command of a console session to `output_of`, and compares what it prints."""
    commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
    assert commands
    for command, shown in commands:
        assert output_of(command) == shown, command
