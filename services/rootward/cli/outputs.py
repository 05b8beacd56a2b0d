"""Checks a file that is to be written after a long analysis, before that begins."""

from pathlib import Path

from rootward.errors import BadInput


def require_a_place_for(path: Path, remedy: str) -> None:
    if path.is_dir() or not path.parent.is_dir():
        why = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise BadInput(f"cannot write {path}: {why}; {remedy}")
