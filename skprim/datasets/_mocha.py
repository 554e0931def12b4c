"""Downloading MOCHA-TIMIT."""

from __future__ import annotations

import gzip
import hashlib
import http.client
import os
import re
import shutil
import tarfile
import tempfile
import urllib.request
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from skprim._core.typing import PathLike
from skprim.datasets._corpus import Corpus
from skprim.datasets._load import load_corpus

_MOCHA_URL = "https://data.cstr.ed.ac.uk/mocha"
# The recordings that are reported to be corrupt: one tongue-tip signal and one sound file.
_CORRUPT = {"msak0": ("msak0_118", "msak0_268"), "fsew0": ()}
_MAX_BYTES = 4 * 2**30


def fetch_mocha(
    speaker: str = "msak0",
    *,
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    base_url: str = _MOCHA_URL,
    sha256: str | None = None,
    exclude: str | Sequence[str] = (),
    skip_invalid: bool = True,
    **options: Any,
) -> Corpus:
    """Download one speaker of MOCHA-TIMIT, once, and load it.

    The corpus is by Alan Wrench, Queen Margaret University College, for research, educational
    and individual use only. The download has been tested on a stand-in, not on the real archive.

    Parameters
    ----------
    speaker : {"msak0", "fsew0"}, default="msak0"
        The male or the female speaker.
    data_home : path, default=None
        The cache. None is the variable ``SKPRIM_HOME``, or else ``~/skprim_data``.
    download_if_missing : bool, default=True
        If False, raise an OSError when the speaker is not in the cache.
    base_url : str
        The folder that holds ``<speaker>_v1.1.tar.gz``, if you have a mirror.
    sha256 : str, default=None
        The archive's checksum, if you know it. Its makers publish none.
    exclude : str or list of str, default=()
        Recordings to leave out, besides msak0's 118 and 268, which are reported to be corrupt.
    skip_invalid : bool, default=True
        Leave out any other faulty recording, with a warning, instead of raising.
    **options
        Passed to `load_corpus`.

    Returns
    -------
    Corpus

    See Also
    --------
    load_corpus : Reads a copy that you have already.
    """
    if speaker not in _CORRUPT:
        raise ValueError(f"speaker must be 'msak0' or 'fsew0', got {speaker!r}.")
    home = Path(data_home or os.environ.get("SKPRIM_HOME") or "~/skprim_data").expanduser()
    folder = home / "mocha" / speaker
    if not folder.is_dir():
        if not download_if_missing:
            raise OSError(f"{folder} does not exist. Pass download_if_missing=True to fetch it.")
        _install(f"{base_url.rstrip('/')}/{speaker}_v1.1.tar.gz", folder, sha256)
    patterns = [*_CORRUPT[speaker], *([exclude] if isinstance(exclude, str) else exclude)]
    return load_corpus(folder, exclude=patterns, skip_invalid=skip_invalid, **options)


def _install(url: str, folder: Path, sha256: str | None) -> None:
    """Make `folder` appear complete, or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial") as scratch:
        archive, unpacked = Path(scratch, "archive"), Path(scratch, folder.name)
        digest = _download(url, archive)
        if sha256 is not None and digest != sha256.lower():
            raise OSError(f"{url} has the SHA-256 {digest}, not {sha256}. Check the source.")
        try:
            _unpack(archive, unpacked)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise OSError(f"{url} is not a whole, sound archive ({error}). Try again.") from error
        try:
            unpacked.rename(folder)
        except OSError:
            if not folder.is_dir():  # else another process finished first
                raise


def _download(url: str, target: Path) -> str:
    """Save `url` and return its SHA-256."""
    digest = hashlib.sha256()
    try:
        with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as file:
            while block := response.read(2**20):
                digest.update(block)
                file.write(block)
                if file.tell() > _MAX_BYTES:
                    raise OSError("it is far larger than the corpus")
            if file.tell() < int(response.headers.get("Content-Length", 0)):
                raise OSError("the connection closed early")
    except (OSError, http.client.HTTPException) as error:
        raise OSError(
            f"Cannot download {url} ({error}). Try again, or unpack the archive yourself and "
            "pass its folder as the corpus."
        ) from error
    return digest.hexdigest()


def _unpack(archive: Path, folder: Path) -> None:
    """Copy out the recordings and the licence by their base names, which cannot leave `folder`."""
    recording = re.compile(rf"{folder.name}_\d+\.(ema|lab|wav)", re.IGNORECASE)
    terms = re.compile(r"(licen[cs]e|readme)[\w.-]*", re.IGNORECASE)
    folder.mkdir()
    n_bytes = 0
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as members:
        for member in members:
            path = PurePosixPath(member.name)
            n_bytes += member.size
            if path.is_absolute() or ".." in path.parts:
                raise tarfile.TarError(f"{member.name} lies outside its folder")
            if n_bytes > _MAX_BYTES:
                raise tarfile.TarError("it unpacks to far more than the corpus")
            wanted = recording.fullmatch(path.name) or terms.fullmatch(path.name)
            if wanted and member.isfile() and (source := members.extractfile(member)):
                with (folder / path.name).open("wb") as file:
                    shutil.copyfileobj(source, file)
        # gzip verifies its checksum only at the end of the stream.
        while stream.read(2**20):
            pass
    if not any(recording.fullmatch(path.name) for path in folder.iterdir()):
        raise tarfile.TarError(f"it holds no recordings of {folder.name}")
