"""Fetching a data set. Its folder appears whole and checked, or not at all."""

import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pooch
from requests import RequestException

from edgewise.errors import InputError
from edgewise.io import archives

TIMEOUT_SECONDS = 30


def download(files: Mapping[str, str | None], folder: Path) -> None:
    """Put the files at these addresses, each with its SHA-256 or None, in `folder`. Archives are unpacked."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            staged = Path(scratch, folder.name)
            staged.mkdir()
            for url, checksum in files.items():
                file = Path(scratch, url.rpartition("/")[2])
                _fetch(url, checksum, file, folder)
                if archives.is_archive(file):
                    archives.unpack(file, staged)
                else:
                    file.rename(staged / file.name)
            inner = list(staged.iterdir())
            (inner[0] if len(inner) == 1 and inner[0].is_dir() else staged).rename(folder)
    except OSError as error:
        if not folder.is_dir():  # else another process has just fetched it
            remedy = "Set EDGEWISE_CACHE to a folder with room that you can write to."
            raise InputError(
                f"Cannot save a download in {folder.parent}: {error.strerror}. {remedy}"
            ) from error


def _fetch(url: str, checksum: str | None, file: Path, folder: Path) -> None:
    print(f"Downloading {url}", file=sys.stderr)
    remedy = f"Try again, or put the set's files in {folder}."
    try:
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**20)(url, str(file), None)
    except RequestException as error:
        answer = error.response
        cause = "the connection failed" if answer is None else f"the server answered {answer.status_code}"
        raise InputError(f"Cannot download {url}: {cause}. {remedy}") from error
    if checksum and pooch.file_hash(str(file)) != checksum:
        raise InputError(f"The download of {url} has the wrong checksum, and was discarded. {remedy}")
