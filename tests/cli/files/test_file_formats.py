"""Reading and writing files, checked against NumPy."""

import gzip
import io
import os
import re
import resource
import stat
from pathlib import Path

import numpy as np
import pytest

DTYPES = {"u8": "u1", "u32": "u4", "i32": "i4", "u64": "u8", "i64": "i8"}
DTYPES |= {"i8": "i1", "u16": "u2", "i16": "i2", "f16": "f2", "f32": "f4", "f64": "f8"}


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npz(array):
    stream = io.BytesIO()
    np.savez(stream, array)
    return stream.getvalue()


def copied(vkmill, data, *words):
    return np.load(io.BytesIO(vkmill.run("copy", "--out-format", "npy", *words, stdin=data)[0]))


@pytest.mark.parametrize("name", DTYPES)
def test_every_type_survives_npy_and_text(vkmill, name):
    dtype = np.dtype(DTYPES[name])
    x = np.frombuffer(np.random.default_rng(3).bytes(600 * dtype.itemsize), dtype)
    x = np.where(np.isnan(x), dtype.type(1), x).reshape(20, 30)
    swapped = np.asfortranarray(x.astype(dtype.newbyteorder(">")))
    text = vkmill("copy", stdin=npy(swapped))
    np.testing.assert_array_equal(np.loadtxt(io.StringIO(text), dtype), x)
    again = copied(vkmill, text, "--dtype", name)
    assert (again.dtype, again.shape, again.tobytes()) == (x.dtype, x.shape, x.tobytes())


def test_bf16_survives_raw_and_text(vkmill):
    bits = np.arange(1 << 16, dtype="<u2")
    bits = bits[bits & 0x7FFF <= 0x7F80]
    bits.tofile("x.raw")
    text = vkmill("copy", "--dtype", "bf16", "x.raw")
    exact = (bits.astype(np.uint32) << 16).view(np.float32)
    np.testing.assert_allclose(np.loadtxt(io.StringIO(text)), exact, rtol=2**-8, atol=2**-134)
    vkmill("copy", "--dtype", "bf16", "-o", "again.raw", stdin=text)
    assert Path("again.raw").read_bytes() == bits.tobytes()


def test_bf16_is_refused_for_npy_before_the_job_runs(vkmill):
    def jobs():
        return re.search(r"^jobs\W+(\d+)$", vkmill("status"), re.MULTILINE)[1]

    before = jobs()
    message = vkmill.refusal("scan", "--dtype", "bf16", "-o", "x.npy", stdin="1")
    assert "x.npy: .npy has no type for bf16; give --out-dtype f32, or write raw" in message
    assert (jobs(), os.listdir()) == (before, [])


def test_bools_are_counted(vkmill):
    assert vkmill("reduce", stdin=npy(np.arange(900) % 3 > 0)) == "600\n"


@pytest.mark.parametrize(
    ("x", "version"),
    [
        (np.array(2.5), (1, 0)),
        (np.zeros((2, 0, 3), np.float32), (2, 0)),
        (np.asfortranarray(np.arange(24).reshape(2, 3, 4)), (3, 0)),
    ],
)
def test_npy_versions_and_shapes(vkmill, x, version):
    result = copied(vkmill, npy(x, version))
    assert (result.dtype, result.shape, result.tolist()) == (x.dtype, x.shape, x.tolist())


def test_the_extension_picks_the_format(vkmill):
    for name, expected in {
        "a.csv": b"1,2\n3,4\n",
        "a.TSV": b"1\t2\n3\t4\n",
        "a.txt": b"1 2\n3 4\n",
        "plain": b"1 2\n3 4\n",
        "a.Bin": b"\1\2\3\4",
    }.items():
        vkmill("copy", "--dtype", "u8", "-o", name, stdin="1 2\n3 4\n")
        assert Path(name).read_bytes() == expected


def test_standard_input_is_raw_with_dtype_and_shape(vkmill):
    words = ("copy", "--dtype", "u8", "--shape", "(2, 2)")
    assert vkmill(*words, stdin=b"\1\2\3\4") == "1 2\n3 4\n"
    assert "reads as text" in vkmill.refusal(*words, stdin="1\n2\n")
    assert "reads as text" in vkmill.refusal(*words, stdin="1,5\n")
    assert vkmill(*words, "--format", "raw", stdin="1\n2\n") == "49 10\n50 10\n"
    assert vkmill(*words, "--column", "n", stdin="n\n1\n2\n3\n4") == "1 2\n3 4\n"
    assert vkmill(*words, "--format", "text", stdin="1 2 3 4") == "1 2\n3 4\n"


def test_a_spreadsheets_export(vkmill):
    rows = ["\ufeffStock, May 2024;;", ";;", "Item;Price;", '"Ink; red";1.5;', "Pen;2;", ";;", ""]
    Path("STOCK.CSV").write_bytes("\r\n".join(rows).encode())
    assert vkmill("scan", "--column", "price", "STOCK.CSV") == "1.5\n3.5\n"
    assert vkmill("scan", "--column", 2, "STOCK.CSV") == "1.5\n3.5\n"


@pytest.mark.parametrize(
    ("name", "text", "words", "option", "total"),
    [
        ("x.txt", "1,5\n2,25\n", "", "--decimal ,", "3.75"),
        ("x.txt", "1,5\n2,25\n", "", "--separator ,", "33"),
        ("x.txt", "1 000\n2 500\n", "", "--separator none", "3500"),
        ("x.csv", "item,2023,2024\npen,1,2\n", "--column 2", "--header", "1"),
        ("x.csv", "item,2023,2024\npen,1,2\n", "--column 2", "--no-header", "2024"),
        ("x.csv", "item;n\npen;5.000\nink;12\n", "--column n", "--decimal ,", "5012"),
        ("x.csv", "item,n\n# 2 pencil,5\nink,1\n", "--column n", "--comment none", "6"),
        ("x.csv", "item,n\n# 2 pencil,5\nink,1\n", "--column n", "--comment #", "1"),
        ("x.csv", "item,n\npen,\nink,1\n", "--column n --dtype u8", "--skip-missing", "1"),
        ("x.csv", ",a\n0,5\n1,7\n", "", "--column a", "12"),
    ],
)
def test_a_refusal_names_the_option_that_resolves_it(vkmill, name, text, words, option, total):
    Path(name).write_text(text)
    words = ["reduce", name, *words.split()]
    assert option.split()[0] in vkmill.refusal(*words)
    assert vkmill(*words, *option.split()) == total + "\n"


def test_a_comma_in_a_csv_divides_columns(vkmill):
    Path("pairs.csv").write_text("1,5\n2,25\n")
    assert vkmill("copy", "pairs.csv") == "1 5\n2 25\n"
    assert vkmill("copy", "--format", "csv", stdin="1,5\n") == "1 5\n"


def test_with_a_header_digits_are_first_a_name(vkmill):
    words = ("copy", "--header", "--column")
    assert [vkmill(*words, n, stdin="0,2020\n5,6\n") for n in (0, 2020, 2)] == ["5\n", "6\n", "6\n"]


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-16BE", "CP1252"])
def test_another_encoding_is_read_when_it_is_named(vkmill, encoding):
    data = "Teil\tGröße\r\na\t1,5\r\nb\t2\r\n".encode(encoding)
    words = ("copy", "--column", "Größe")
    assert "--encoding" in vkmill.refusal(*words, stdin=data)
    assert vkmill(*words, "--encoding", encoding, stdin=data) == "1.5\n2.0\n"


def test_a_second_input_has_options_of_its_own_unless_it_shares_the_file(vkmill):
    Path("x.csv").write_text("item,2023,2024\npen,1,5\n")
    Path("y.csv").write_text("item,2023,2024\npen,1,7\n")
    words = ("map", "--op", "sub", "x.csv", "--column", 2, "--b-column", 3)
    assert vkmill(*words, "--header") == vkmill(*words, "./x.csv", "--b-header") == "-4\n"
    assert "give --b-header or --b-no-header" in vkmill.refusal(*words, "y.csv", "--header")
    assert vkmill(*words, "y.csv", "--header", "--b-header") == "-6\n"


@pytest.mark.parametrize(
    ("name", "data", "words", "cause"),
    [
        ("x.csv", b"a,b\n1,2\n3,four\n", "", "x.csv: line 3, column 2: 'four' is not a number"),
        ("x.txt", b"1\n%n\x1b[2J\n", "", "'%n\\x1b[2J' is not a number"),
        ("x.txt", "1\n2\n".encode("utf-16"), "", "UTF-16"),
        ("x.txt", b"1\n2\n3", "--encoding UTF-16", "byte 5 is not valid UTF-16"),
        ("x.txt", b"1\n", "--encoding Klingon", "--encoding 'Klingon' is unknown"),
        ("x.csv.gz", gzip.compress(b"1\n"), "", "gzip"),
        ("x.npy", gzip.compress(npy(np.ones(9))), "", "gzip"),
        ("x.npz", npz(np.ones(9)), "", "zip archive"),
        ("x.mtx", b"%%MatrixMarket matrix array real general\n2 1\n7\n8\n", "", "Matrix Market"),
        ("x.txt", b"1\n2\n3\n", "--shape 2,2", "shape [2, 2] needs 4 numbers, and there are 3"),
        ("x.txt", b"1\n128\n", "--dtype i8", "line 2, column 1: '128' is out of range for i8"),
        ("x.txt", b"1e39\n", "--dtype bf16", "'1e39' is out of range for bf16"),
        ("x.npy", npy(np.ones(9))[:-1], "", "truncated"),
        ("x.npy", npy(np.ones(9, complex)), "", "'<c16' is not supported"),
        ("x.npy", npy(np.ones(9)), "--dtype f32", "holds f64, not f32"),
        ("x.npy", npy(np.ones(9)), "--column 1", "for text"),
        ("x.npy", b"1\n2\n", "", "not a .npy file"),
        ("x.raw", bytes(7), "--dtype f32", "7 bytes are not a whole number of f32"),
        ("x.raw", bytes(12), "--dtype f32 --shape 2", "needs 8 bytes, and there are 12"),
        ("x.raw", bytes(8), "--dtype f32 --shape 2 --strides 2", "needs 12 bytes"),
        ("x.raw", bytes(8), "--dtype f32 --shape 2 --strides 1,1", "needs 1 strides, not 2"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_bad_input_is_named_before_any_daemon_is_needed(offline, name, data, words, cause):
    Path(name).write_bytes(data)
    assert cause in offline.refusal("scan", name, *words.split())


def test_advice_for_a_mask_names_its_own_options(offline):
    Path("keep.csv").write_text("name,keep\npen,1\n")
    assert "--mask-column" in offline.refusal("softmax", "--mask", "keep.csv", stdin="1")


def test_unreadable_inputs(offline):
    assert "gone.npy: cannot open" in offline.refusal("scan", "gone.npy")
    assert "directory" in offline.refusal("scan", ".")


def test_a_failure_leaves_the_old_output(command_at, daemon):
    """The lane's memory is a file too, which the limit would refuse first."""
    vkmill = command_at(daemon.url)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("out.txt").write_text("old")
    vkmill.refusal("scan", "--axis", 5, "-o", "out.txt", stdin="1")
    message = vkmill.refusal("scan", "-o", "out.txt", stdin="1\n" * 99, preexec_fn=limit_file_size)
    assert "out.txt: cannot write: File too large" in message
    assert os.listdir() == ["out.txt"]
    assert Path("out.txt").read_text() == "old"


def test_write_errors_are_reported(vkmill):
    with open("/dev/full", "wb") as full:
        assert "No space left" in vkmill.refusal("scan", stdin="1", stdout=full)
        assert "No space left" in vkmill.refusal("--help", stdout=full)
    assert "No such file" in vkmill.refusal("scan", "-o", "gone/out.txt", stdin="1")


def test_links_are_followed_and_modes_kept(vkmill):
    os.mkdir("sub")
    os.symlink("real.txt", "sub/link.txt")
    real = Path("sub/real.txt")
    vkmill("scan", "-o", "sub/link.txt", stdin="1", umask=0o027)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    real.chmod(0o604)
    vkmill("scan", "-o", "sub/link.txt", stdin="2")
    assert os.path.islink("sub/link.txt")
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("2\n", 0o604)


def test_streams_are_written_in_place(vkmill):
    os.mkfifo("fifo")
    with open(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        vkmill("scan", "-o", "fifo", stdin="1")
        assert reader.read() == "1\n"
    with open("log", "ab", buffering=0) as log:
        log.write(b"before\n")
        vkmill.run("scan", "-o", "/dev/stdout", stdin="1", stdout=log)
        vkmill.run("scan", "-o", "/dev/fd/1", stdin="2", stdout=log)
    assert Path("log").read_text() == "before\n1\n2\n"
