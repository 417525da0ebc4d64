#!python
"""The wheel's `vkmilld` command. It runs the daemon that lies in the package `vkmill`."""

import importlib.util
import os
import sys

# Finding the package does not import it, which would load NumPy.
package = importlib.util.find_spec("vkmill")
if package is None or package.origin is None:
    sys.exit(
        f"vkmilld: error: {sys.executable} cannot find the package vkmill, which has the daemon"
    )
daemon = os.path.join(os.path.dirname(package.origin), "vkmilld")
os.execv(daemon, [daemon, *sys.argv[1:]])
