"""Starts the interpreter of a session. The code is in a module, which unlike a script has bytecode in the image."""

import runmoat_cells

runmoat_cells.serve()
