"""Finding and reading the files that users name: programs and worlds."""

from pathlib import Path

from tropism.errors import TropismError

MAX_BYTES = 1_000_000


def shipped_names(folder: Path, suffix: str) -> list[str]:
    return sorted(path.stem for path in folder.glob(f"[!_]*{suffix}"))


def find_file(name_or_path: str | Path, kind: str, folder: Path, suffix: str) -> Path:
    """The user's own file, or else the one of that name among those shipped in `folder`."""
    path = Path(name_or_path).expanduser()
    names = shipped_names(folder, suffix)
    if path.is_file():
        return path
    if (name := str(name_or_path).lower()) in names:
        return folder / (name + suffix)
    if (completed := Path(f"{path}{suffix}")).is_file():
        return completed
    raise TropismError(
        f"There is no {kind} {name_or_path}. Name a {suffix} file, or one of: {', '.join(names)}."
    )


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise TropismError(f"{path} is larger than the limit of 1 MB. Is it the right file?")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TropismError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
