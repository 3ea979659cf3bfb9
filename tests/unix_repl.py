"""Run by Unix MicroPython: `unix_repl.py FOLDER` serves the raw REPL, with FOLDER as its filesystem."""

import os
import sys

import vfs

BANNER = "raw REPL; CTRL-B to exit\r\n>"


def run(source, names):
    try:
        exec(source, names)
        sys.stdout.write("\x04")
    except Exception as error:
        sys.stdout.write("\x04")
        sys.print_exception(error)


def boot():
    sys.modules.clear()
    names = {}
    if "boot.py" in os.listdir("/"):
        try:
            with open("/boot.py") as file:
                exec(file.read(), names)
        except Exception as error:
            sys.print_exception(error)
    return names


def serve():
    names, line = boot(), bytearray()
    while byte := sys.stdin.buffer.read(1):
        if byte == b"\x01":
            sys.stdout.write("R\x00" if line.endswith(b"\x05A") else BANNER)  # raw paste is declined
        elif byte == b"\x04" and line:
            sys.stdout.write("OK")
            run(bytes(line), names)
            sys.stdout.write("\x04>")
        elif byte == b"\x04":
            sys.stdout.write("OK\r\nMPY: soft reboot\r\n")
            names = boot()
            sys.stdout.write(BANNER)
        elif byte not in b"\x02\x03":
            line.extend(byte)
            continue
        line = bytearray()


vfs.umount("/")
vfs.mount(vfs.VfsPosix(sys.argv[1]), "/")
os.chdir("/")
sys.path[:] = ["", "/lib"]
serve()
