"""Mistakes of usage, the help, and the examples in the help and the manual."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from daemons import CPU_NOTICE
from manual import assert_prints_as_shown, code_blocks

MANUAL = (Path(__file__).parents[2] / "docs/user/command-line.md").read_text()
OPERATIONS = ["scan", "sort-offset", "reduce", "softmax", "copy", "sort", "histogram", "topk"]
OPERATIONS += ["gather", "map", "compact", "runs", "searchsorted", "where", "arange", "fill"]
OPERATIONS += ["scatter", "group-by", "unique", "quantile"]
NAME_COMMANDS = ["put", "get", "ls", "rm"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "no command"),
        ("sort_offset", "unknown command 'sort_offset'"),
        ("--axis 0 scan", "options go after it"),
        ("scan --keepdims", "unknown option '--keepdims'"),
        ("scan --excl", "unknown option '--excl'"),
        ("scan -x", "unknown option '-x'"),
        ("scan --axis", "--axis needs a value"),
        ("scan -o", "-o needs a value"),
        ("scan --reverse=no", "--reverse takes no value"),
        ("scan --axis 1.5", "--axis: '1.5' is not an integer"),
        ("scan --axis 0 --axis 1", "given twice"),
        ("scan --op mean", "not one of sum|prod|min|max"),
        ("scan --initial 18446744073709551616", "beyond 64 bits"),
        ("scan --shape 2,-3", "not a list"),
        ("scan --shape 1,1,1,1,1,1,1,1,1", "more than 8 axes"),
        ("scan --column 0", "count from 1"),
        ("scan --separator .", "--separator"),
        ("scan --decimal ;", "--decimal: ';' is not one of .|,"),
        ("scan --comment //", "--comment"),
        ("scan --header --no-header", "opposite"),
        ("scan --no-header --column price", "needs a number"),
        ("scan @x --header", "--header is for a file"),
        ("scan --priority 5", "--priority: 5 is not from -4 to 4"),
        ("scan --priority -5", "--priority: -5 is not from -4 to 4"),
        ("scan --priority high", "not an integer"),
        ("scan --deadline 0", "--deadline: '0' is not a number of seconds above 0"),
        ("scan --deadline 5s", "not a number of seconds"),
        ("scan --deadline nan", "not a number of seconds"),
        ("scan --deadline 1e30", "out of range"),
        ("status --priority 1", "unknown option '--priority'"),
        ("scan a b", "'b' is one input too many"),
        ("scan x.raw", "needs --dtype"),
        ("scan --pack-lanes 4", "go together"),
        ("scan -o x.xlsx", "--out-format"),
        ("scan --out-strides 2 -o x.npy", "must be raw"),
        ("softmax --mask -", "only one input"),
        ("softmax --mask-dtype u8", "needs --mask"),
        ("topk", "topk needs -k K"),
        ("topk -k", "-k needs a value"),
        ("topk -k few", "'few' is not an integer"),
        ("topk -k 1 --k 2", "given twice"),
        ("topk -k 1 --values v.txt", "unknown option '--values'"),
        ("sort -k 1", "unknown option '-k'"),
        ("scan --indices", "unknown option '--indices'"),
        ("histogram --tile 4", "needs --bins N or --bits LO:HI"),
        ("histogram --bins 4 --bits 0:2", "not both"),
        ("sort --bits 8", "must be LO:HI"),
        ("sort --bits 8:8", "LO below HI"),
        ("sort --values v.txt", "--values needs --values-out"),
        ("sort --values-out v.txt", "--values-out needs --values"),
        ("sort --values v.raw --values-out v.txt", "needs --values-dtype"),
        ("sort --values v.txt --values-out v.xlsx", "format of --values-out is unknown"),
        ("sort --values v.txt --values-out -", "both go to standard output"),
        ("sort --values v.txt --values-out /dev/stdout", "both go to"),
        ("sort --values v.txt --values-out a.txt -o a.txt", "both go to a.txt"),
        ("gather", "only one input can come from standard input, not both VALUES and INDICES"),
        ("gather a b c", "'c' is one input too many"),
        ("gather a i.raw --dtype f32", "i.raw: raw data needs --indices-dtype"),
        ("compact --column a", "or a column for each"),
        ("compact - /dev/stdin", "only one input can come from standard input"),
        ("scan --segments -", "not both INPUT and --segments"),
        ("scan --segments-dtype u32", "--segments-dtype needs --segments"),
        ("map a b", "map needs --op NAME"),
        ("map --op add a", "needs B or --scalar"),
        ("map --op add a b --scalar 1", "not both"),
        ("map --op exp a b", "takes neither"),
        ("map --op add a -3", "a number goes after --scalar"),
        ("map --op add a --scalar 1 --b-dtype f32", "--b-dtype needs B"),
        ("scan @", "@ needs a name"),
        ("scan @x --column 1", "--column is for a file, and @x is a named array"),
        ("scan @x --format raw", "--format is for a file"),
        ("scan --segments @s --segments-skip-lines 1", "--segments-skip-lines is for a file"),
        ("scan -o @", "@ needs a name of 1 to 255 bytes"),
        ("scan -o @x --out-format npy", "--out-format is for a file"),
        ("scan -o @x --out-strides 2", "must be raw"),
        ("sort --values v.txt --values-out @x -o @x", "both go to @x"),
        ("where c a", "where needs B or --scalar"),
        ("where c a b --scalar 1", "not both"),
        ("arange", "arange needs --length N"),
        ("arange --length 3 x.txt", "one input too many"),
        ("fill --value 1 --dtype f32", "unknown option '--dtype'"),
        ("scatter x i", "scatter needs VALUES or --scalar"),
        ("scatter x i v --skip-missing", "change the positions"),
        ("group-by --column a", "needs --by COLUMN or --keys FILE"),
        ("group-by --by a --keys-column b", "the column is given twice"),
        ("group-by --by @k @v", "give the keys as --keys"),
        ("group-by --by a t --op mean,", "'' is not one of count|sum"),
        ("group-by --by a t --op min,min", "min is given twice"),
        ("group-by --by a t --op min,max -o x.npy", "only text can hold"),
        ("group-by --by a t --op var --out-dtype i64", "needs a float --out-dtype"),
        ("group-by --by a t --ddof 1", "for --op var or std"),
        ("group-by --keys k v --skip-missing", "wrong rows"),
        ("quantile", "quantile needs -q Q,Q..."),
        ("quantile -q 0.5,99", "'99' is not a number from 0 to 1"),
        ("quantile -q nan", "not a number from 0 to 1"),
        ("quantile -q 1 --out-dtype i64", "must be a float"),
        ("histogram --bins 2 --range 5", "is not LO:HI"),
        ("histogram --bins 2 --range 5:1", "LO at most HI"),
        ("histogram --bits 0:2 --range 0:1", "no range and no edges"),
        ("histogram --bins 2 --edges -o @x", "give --edges-out"),
        ("put", "put needs a NAME"),
        ("put @x a", "without its @"),
        ("put x a b", "'b' is one word too many"),
        ("put x a.raw", "needs --dtype"),
        ("get x y", "too many"),
        ("get x --dtype f32", "unknown option '--dtype'"),
        ("get x -o x.xlsx", "--out-format"),
        ("rm", "rm needs a NAME"),
        ("status now", "too many"),
    ],
)
def test_a_mistake_of_usage_exits_with_2(offline, words, cause):
    message = offline.refusal(*words.split(), status=2)
    assert cause in message
    assert "--help" in message


def test_version(offline):
    assert re.fullmatch(r"vkmill \d+\.\d+\.\d+\n", offline("--version"))


def test_the_help_and_the_manual_cover_every_command(offline):
    overview = offline("--help")
    operations_page = (Path(__file__).parents[2] / "docs/user/operations.md").read_text()
    for command in [*OPERATIONS, *NAME_COMMANDS, "status", "devices", "stop"]:
        assert f"\n  {command} " in overview
        assert f"`{command}`" in MANUAL
        text = offline(command, "--help")
        assert text.startswith(f"Usage: vkmill {command} ")
        for name in re.findall(r"^  (?:-., )?--([a-z-]+)", text, re.MULTILINE):
            assert f"--{name}" in MANUAL or f"`{name.replace('-', '_')}`" in operations_page


@pytest.fixture
def shell(vkmill):
    env = vkmill.env | {"PATH": f"{vkmill.program.parent}:{vkmill.env['PATH']}"}

    def run(line):
        command = ["bash", "-o", "pipefail", "-c", f"exec 2>&1; {line}"]
        return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, timeout=120)

    return run


def test_the_helps_examples_run(vkmill, shell):
    for name in ("prices.npy", "logits.npy", "keys.npy", "ids.npy"):
        np.save(name, np.eye(3, dtype=np.float32))
    np.arange(5, dtype="<u4").tofile("sizes.bin")
    Path("sales.csv").write_text("item,price,count,paid\npen,2,3,True\n")
    for name in ("shops.npy", "cents.npy", "sold.npy"):
        np.save(name, [2, 0, 2])
    Path("offsets.txt").write_text("0\n2\n5\n")
    Path("keep.txt").write_text("1 0 1\n")
    for command in OPERATIONS + NAME_COMMANDS:
        for line in vkmill(command, "--help").split("Examples:\n")[1].splitlines():
            result = shell(line)
            assert result.returncode == 0, result.stdout


def test_the_manuals_examples_print_what_it_shows(shell):
    sessions = "".join(code_blocks(MANUAL, "console"))
    assert_prints_as_shown(sessions, lambda line: CPU_NOTICE.sub("", shell(line).stdout))
