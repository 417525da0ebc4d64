"""The operations and their flags, checked against NumPy."""

import numpy as np
import pytest

X = np.random.default_rng(1).integers(1, 5, (3, 4, 5)).astype(np.float32)


def softmax(x, axis=-1):
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("scan", X.cumsum(-1)),
        ("scan --op prod --axis -3", X.cumprod(0)),
        ("scan --reverse --exclusive --initial=-2", X[..., ::-1].cumsum(-1)[..., ::-1] - X - 2),
        ("scan --op max --initial -inf", np.maximum.accumulate(X, -1)),
        ("reduce", X.sum()),
        ("reduce --op argmax --axis 0 --keepdims", X.argmax(0, keepdims=True)),
        ("reduce --op mean --axis 1 --out-dtype f64", X.mean(1, dtype=np.float64)),
        ("softmax --log --temperature 0.5 --axis 1", np.log(softmax(X * 2, 1))),
        ("copy --out-dtype u8", X.astype(np.uint8)),
    ],
)
def test_options_reach_the_daemon(vkmill, words, expected):
    np.save("x.npy", X)
    assert vkmill(*words.split(), "x.npy", "-o", "out.npy") == ""
    result = np.load("out.npy")
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("dtype", "initial"),
    [
        ("i64", "-9223372036854775808"),
        ("i64", "9007199254740993"),
        ("u64", "18446744073709551615"),
        ("f64", "0.30000000000000004"),
    ],
)
def test_initial_is_exact(vkmill, dtype, initial):
    assert vkmill("scan", "--dtype", dtype, "--initial", initial, stdin="0") == initial + "\n"


def test_masks_come_in_every_file_form(vkmill, tmp_path):
    np.save("keep.npy", [True, False, True])
    (tmp_path / "keep.txt").write_text("1 0 1")
    np.save("ones.npy", [1, 0, 1])
    (tmp_path / "keep.csv").write_text("name,keep\na,TRUE\nb,FALSE\nc,TRUE\n")
    (tmp_path / "floats.txt").write_text("1.0 0.0 1.0")
    (tmp_path / "add.csv").write_text("name,bias\na,0\nb,-inf\nc,0\n")
    (tmp_path / "keep.bin").write_bytes(b"\1\0\1")
    for mask in (
        "keep.npy",
        "ones.npy",
        "keep.txt",
        "keep.csv --mask-column keep",
        "floats.txt --mask-dtype u8",
        "add.csv --mask-column bias",
        "keep.bin --mask-dtype u8",
    ):
        assert vkmill("softmax", "--mask", *mask.split(), stdin="7 8 7") == "0.5 0.0 0.5\n"


@pytest.mark.parametrize("mask", ["1.0 0.0 1.0", "0 0 0", "0.0 0.0 0.0", "1 0 2"])
def test_a_mask_that_could_select_or_be_added_needs_a_type(vkmill, tmp_path, mask):
    (tmp_path / "mask.txt").write_text(mask)
    words = ("softmax", "--mask", "mask.txt")
    assert "--mask-dtype f64" in vkmill.refusal(*words, stdin="7 8 7")
    added = vkmill(*words, "--mask-dtype", "f64", stdin="7 8 7")
    expected = softmax(np.array(mask.split(), float) + np.array([7, 8, 7]))
    np.testing.assert_allclose(np.array(added.split(), float), expected)


def pack(x, padding):
    """Packs [N, C, H, W] to [N, C/4, H, W, 4]."""
    n, c, h, w = x.shape
    padded = np.full((n, -(-c // 4) * 4, h, w), padding, np.float32)
    padded[:, :c] = x
    return padded.reshape(n, -1, 4, h, w).transpose(0, 1, 3, 4, 2)


@pytest.mark.parametrize(
    ("order", "strides"), [((0, 1, 2, 3, 4), ""), ((0, 2, 1, 3, 4), "--strides 48,12,24,4")]
)
def test_a_packed_input_stays_packed_in_a_raw_output(vkmill, order, strides):
    x = np.random.default_rng(2).normal(size=(2, 6, 2, 3)).astype(np.float32)
    pack(x, np.nan).transpose(order).tofile("x.raw")
    layout = f"--dtype f32 --shape 2,6,2,3 --pack-axis 1 --pack-lanes 4 {strides}"
    words = f"softmax --axis 1 {layout} x.raw".split()
    vkmill(*words, "-o", "packed.raw")
    vkmill(*words, "-o", "dense.raw", "--out-pack-lanes", 0)
    vkmill(*words, "-o", "dense.npy")
    expected = softmax(x, 1)
    packed = pack(expected, 0).transpose(order)
    np.testing.assert_allclose(np.fromfile("packed.raw", "<f4"), packed.ravel(), rtol=1e-4)
    np.testing.assert_allclose(np.fromfile("dense.raw", "<f4"), expected.ravel(), rtol=1e-4)
    np.testing.assert_allclose(np.load("dense.npy"), expected, rtol=1e-4)


def test_copy_packs_and_spreads(vkmill):
    x = X.reshape(2, 5, 2, 3)
    np.save("x.npy", x)
    vkmill("copy", "x.npy", "--out-pack-axis", 1, "--out-pack-lanes", 4, "-o", "x.raw")
    np.testing.assert_array_equal(np.fromfile("x.raw", "<f4"), pack(x, 0).ravel())
    vkmill("copy", "--out-strides", 2, "-o", "x.raw", stdin="1\n2\n3\n")
    assert np.fromfile("x.raw", "<i8").tolist() == [1, 0, 2, 0, 3]


def test_strided_raw_input(vkmill):
    np.arange(16, dtype="<i4").tofile("x.bin")
    words = "reduce --axis 1 --dtype i32 --shape 2x3 --strides 8,1 x.bin"
    assert vkmill(*words.split()) == "3\n27\n"


def test_an_array_larger_than_a_message(vkmill):
    x = np.arange(5_000_001, dtype=np.uint32)
    np.save("x.npy", x)
    vkmill("scan", "x.npy", "-o", "x.npy")
    np.testing.assert_array_equal(np.load("x.npy"), x.cumsum(dtype=np.uint64))


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        ("scan --axis 1", "1", "axis"),
        ("scan --initial 0.5", "1", "initial"),
        ("softmax --temperature -1", "1", "temperature"),
        ("reduce --op min", "", "empty"),
        ("sort-offset", "1\n2\n", "counts"),
    ],
)
def test_a_refused_job_exits_with_1(vkmill, words, stdin, cause):
    assert cause in vkmill.refusal(*words.split(), stdin=stdin)
