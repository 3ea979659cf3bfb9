"""Puts a build on a board, so that nothing of the user's is lost wherever the cable is pulled.

main.py is first replaced by one that only holds the motors off, and is written in full last.
In between, nothing starts a library that is half old and half new.
"""

import json
import math
import posixpath
from collections.abc import Callable
from typing import NamedTuple

from tropism.errors import TropismError
from tropism_host.deploy.device import DATA, Device, Digest, digest
from tropism_host.project.build import OWN_BOARD, PACKAGES

MAIN = "main.py"
BOARD_FILE = OWN_BOARD + ".py"
RECEIPT = f"{DATA}/flashed.json"
RECEIPT_VERSION = 1
LAUNCH = b"from tropism_boards"
INTERRUPTED = b'raise RuntimeError("Flashing was interrupted. Run `tropism flash` again.")\n'
# For a file and its replacement side by side, and for what the robot will save.
SPARE_BLOCKS = 12
FOLDER_BLOCKS = 2

Progress = Callable[[int, int], None]
"""Gets the bytes copied so far, and their total."""


class Changes(NamedTuple):
    """By their paths on the board."""

    copied: list[str]
    removed: list[str]


def install(
    device: Device,
    files: dict[str, bytes],
    on_backup: Callable[[str, str], None],
    on_progress: Progress = lambda *_: None,
) -> Changes:
    """Make the board hold `files`, a result of `build`. Only what differs is written.

    `on_backup` gets the old and the new path of each file that was in the way.
    """
    if device.platform == "rp2":  # another program may have left a motor switched on
        device.execute(files[MAIN].partition(LAUNCH)[0].decode())
    sources = [path for path in files if "/" not in path and path != MAIN]
    found = device.survey(MAIN, *sources, *PACKAGES)
    changed = [path for path in files if found.get(path) != digest(files[path])]
    stale = [path for path in found if path not in files and _is_stale(path, found[path], files)]
    foreign = _foreign(device, files, found, sources, stale)
    changes = Changes(changed, sorted(stale, reverse=True))
    if not (changed or stale or foreign):
        return changes
    _check_space(device, files, {path: found[path] for path in found if path not in foreign}, changes)

    def back_up(path: str) -> None:
        backup = device.backup_path(path)
        device.rename(path, backup)
        on_backup(path, backup)

    if MAIN in foreign:
        back_up(MAIN)
    device.write_file(MAIN, _halted(files[MAIN], name_board=BOARD_FILE not in changed))
    for path in foreign:
        if path != MAIN:
            back_up(path)
    for path in changes.removed:
        device.remove(path)

    writes = {path: files[path] for path in changed if path != MAIN}
    writes[RECEIPT] = _receipt({path: files[path] for path in sources})
    writes[MAIN] = files[MAIN]
    done, total = 0, sum(map(len, writes.values()))

    def advance(size: int) -> None:
        nonlocal done
        done += size
        on_progress(done, total)

    for path, content in writes.items():
        device.write_file(path, content, advance)
    return changes


def _is_stale(path: str, found: Digest | None, files: dict[str, bytes]) -> bool:
    """A part of another build of the library. Left there, a .py or a folder would hide a new .mpy."""
    if not path.startswith(PACKAGES):
        return False
    if found is None:
        return not any(name.startswith(path + "/") for name in files)
    stem, suffix = posixpath.splitext(path)
    return suffix == ".mpy" or (suffix == ".py" and stem + ".mpy" in files)


def _foreign(
    device: Device,
    files: dict[str, bytes],
    found: dict[str, Digest | None],
    sources: list[str],
    stale: list[str],
) -> list[str]:
    """What is in the way and may exist nowhere else, such as a program that was edited on the board."""
    flashed = _read_receipt(device)
    foreign = [MAIN] if MAIN in found and not device.own_main() else []
    foreign += [p for p in sources if p in found and found[p] not in (digest(files[p]), flashed.get(p, ()))]
    foreign += [p for p in found if p.startswith(PACKAGES) and found[p] and p not in files and p not in stale]
    # An import looks in the root before /lib, and takes a folder before a file.
    shadows = [posixpath.basename(package) + suffix for package in PACKAGES for suffix in ("", ".py", ".mpy")]
    shadows += [source.removesuffix(".py") for source in sources]
    root = device.evaluate("os.listdir('/')")
    return foreign + [name for name in shadows if name in root]


def _halted(main: bytes, name_board: bool) -> bytes:
    """The launch line is how the robot remembers its board, so it stays unless that is about to change."""
    motors_off, *launch = main.partition(LAUNCH)
    return motors_off + INTERRUPTED + (b"".join(launch) if name_board else b"")


def _check_space(
    device: Device, files: dict[str, bytes], found: dict[str, Digest | None], changes: Changes
) -> None:
    _, block_bytes, _, _, free = device.evaluate("os.statvfs('/')")[:5]
    replaced = [found.get(path) for path in changes.copied + changes.removed]
    needed = sum(math.ceil(len(files[path]) / block_bytes) for path in changes.copied)
    needed += FOLDER_BLOCKS * len({posixpath.dirname(path) for path in files if "/" in path} - set(found))
    needed += SPARE_BLOCKS - sum(math.ceil(old[0] / block_bytes) for old in replaced if old)
    if needed > free:
        lacking_kb = math.ceil((needed - free) * block_bytes / 1000)
        raise TropismError(
            f"The flash of the board on {device.port} is too full, so nothing was changed. "
            f"Delete {lacking_kb} kB of files from it with `mpremote rm`."
        )


def _receipt(sources: dict[str, bytes]) -> bytes:
    digests = {path: digest(content) for path, content in sources.items()}
    return json.dumps({"version": RECEIPT_VERSION, "files": digests}).encode()


def _read_receipt(device: Device) -> dict[str, object]:
    """The digests of the user's files as last flashed. Without them, those files are backed up."""
    try:
        receipt = json.loads(device.read_file(RECEIPT) or b"")
        if receipt["version"] == RECEIPT_VERSION:
            return {path: tuple(found) for path, found in receipt["files"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    return {}
