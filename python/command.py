#!python
"""The wheel's `clearslice` command. It does not import the package, which would delay every command."""

import importlib.util
import os
import sys

specification = importlib.util.find_spec("clearslice")
assert specification and specification.origin
program = os.path.join(os.path.dirname(specification.origin), "bin", "clearslice")
os.execv(program, [program, *sys.argv[1:]])
