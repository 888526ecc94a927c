"""``python -m depthcall``."""

from depthcall.cli import main

main(prog_name="depthcall")
