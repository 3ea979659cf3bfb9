import sys

if not sys.flags.safe_path:
    del sys.path[0]  # the current folder, where a student's random.py would stand in for Python's

from tropism_host.cli import main

main()
