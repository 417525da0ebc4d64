"""Converts between NumPy's arrays and the protocol's tensors, and gives reference sorts."""

import numpy as np


def dtype_name(dtype):
    return f"{dtype.kind}{8 * dtype.itemsize}"


def described(array, **keys):
    return {"dtype": dtype_name(array.dtype), "shape": list(array.shape), **keys}


def inline(array):
    return described(array, data=array.tobytes())


def array_of(output):
    dtype = f"{output['dtype'][0]}{int(output['dtype'][1:]) // 8}"
    return np.frombuffer(output["data"], dtype).reshape(output["shape"])


def make_step(operation, inputs, outputs=None, **options):
    """Returns a step. An input may be an array, and `outputs` a list of names to get inline."""
    tensors = {
        name: inline(value) if isinstance(value, np.ndarray) else value
        for name, value in inputs.items()
    }
    if isinstance(outputs, list):
        outputs = {name: {} for name in outputs}
    named = {"outputs": outputs} if outputs else {}
    return {"operation": operation, "inputs": tensors, "options": options, **named}


def results(client, *steps):
    """Runs the steps, and returns the last one's inline outputs by name."""
    outputs = client.call("run", steps=steps)["steps"][-1]["outputs"]
    return {name: array_of(output) for name, output in outputs.items() if "data" in output}


def stable_order(keys, axis=-1, descending=False):
    if not descending:
        return np.argsort(keys, axis, kind="stable")
    return keys.shape[axis] - 1 - np.flip(stable_order(np.flip(keys, axis), axis), axis)


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    bits = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(bits), expected.view(bits))
