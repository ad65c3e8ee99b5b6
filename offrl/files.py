"""Writing files whole, and the cache that concurrent jobs share."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a draft to write, which replaces `path` once whole. The caller is the only writer of `path`."""
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """Return `path`, after `make` has written it if need be. Of many jobs that ask at once, one makes it."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                with atomic(path) as draft:
                    make(draft)
    return path


def cache_root() -> Path:
    return Path(os.environ.get("OFFRL_CACHE") or user_cache_path("offrl")).expanduser()


def digest(value: Any) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def derive_seed(*purpose: object) -> int:
    """A seed that follows from its purpose alone, so that no two uses share a stream of numbers."""
    return int(digest(purpose)[:12], 16)
