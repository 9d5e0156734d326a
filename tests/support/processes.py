"""What /proc says about other processes."""

from pathlib import Path


def descendants(pid: int) -> list[int]:
    """Those that are running, parents first."""
    children = [
        int(word)
        for file in Path(f"/proc/{pid}/task").glob("*/children")
        for word in _read(file).split()
    ]
    return [one for child in children for one in [child, *descendants(child)] if is_running(one)]


def is_running(pid: int) -> bool:
    status = _read(Path(f"/proc/{pid}/status"))
    return bool(status) and "State:\tZ" not in status


def name_of(pid: int) -> str:
    return _read(Path(f"/proc/{pid}/comm")).strip()


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""
