"""A check of a MATLAB file's structure. SciPy trusts it, and crashes the process if it is wrong."""

from __future__ import annotations

import math
import struct
import zlib

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CHAR_CLASS, _SPARSE_CLASS, _LAST_NUMERIC_CLASS = 4, 5, 15
_COMPLEX_FLAG = 0x800


def check_elements(raw: bytes) -> int:
    """Walk the elements of a version 5 to 7 file, and return how many values they declare.

    Of a compressed one, which has a checksum of its own, only the shape is read.
    """
    order = {b"IM": "<", b"MI": ">"}.get(raw[_HEADER_BYTES - 2 : _HEADER_BYTES])
    if order is not None:
        return _walk(memoryview(raw)[_HEADER_BYTES:], order)[1]
    if 0 not in raw[:4]:  # which marks version 4, a format without elements
        raise ValueError("its header is not MATLAB's")
    return len(raw)


def _walk(body: memoryview, order: str) -> tuple[list[int], int]:
    """Return the types of the elements in `body` and their values, and check those within."""
    kinds, n_values = [], 0
    while body:
        kind, size = struct.unpack_from(f"{order}II", body)
        if kind >> 16:  # up to four bytes share the tag's eight
            kind, size = kind & 0xFFFF, 0
        if size > len(body) - 8 or kind not in _VALUE_TYPES | {_MATRIX, _COMPRESSED}:
            raise ValueError("an element has an impossible type or size")
        if kind == _MATRIX and size:
            n_values += _check_matrix(body[8 : 8 + size], order)
        elif kind == _COMPRESSED:
            head = zlib.decompressobj().decompress(body[8 : 8 + min(size, 4096)], 256)
            n_values += _declared(memoryview(head)[8:], order)
        kinds.append(kind)
        body = body[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]
    return kinds, n_values


def _declared(matrix: memoryview, order: str) -> int:
    """Return the product of a matrix's dimensions. Objects have none, and sparse ones no need."""
    flags, dimension_bytes = struct.unpack_from(f"{order}8xI8xI", matrix)
    if flags & 0xFF > _LAST_NUMERIC_CLASS or flags & 0xFF == _SPARSE_CLASS:
        return 0
    return math.prod(struct.unpack_from(f"{order}{min(dimension_bytes // 4, 32)}I", matrix, 24))


def _check_matrix(body: memoryview, order: str) -> int:
    kinds, n_within = _walk(body, order)
    flags, dimension_bytes = struct.unpack_from(f"{order}8xI8xI", body)
    matrix_class = flags & 0xFF
    if _CHAR_CLASS <= matrix_class <= _LAST_NUMERIC_CLASS:
        # Flags, shape, name and values; then two indices if sparse, and an imaginary part.
        expected = 4 + 2 * (matrix_class == _SPARSE_CLASS) + bool(flags & _COMPLEX_FLAG)
        if len(kinds) != expected or not _VALUE_TYPES.issuperset(kinds) or dimension_bytes < 4:
            raise ValueError("a matrix does not have the parts that its flags announce")
    return n_within + _declared(body, order)
