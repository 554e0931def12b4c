"""VLFeat's agglomerative information bottleneck (Debian's libvlfeat1), through ctypes."""

import ctypes

import numpy as np


class _State(ctypes.Structure):
    """The fields of `VlAIB`, whose accessors are inline and so not in the library."""

    _fields_ = (
        ("nodes", ctypes.c_void_p),
        ("nentries", ctypes.c_uint),
        ("beta", ctypes.c_void_p),
        ("bidx", ctypes.c_void_p),
        ("which", ctypes.c_void_p),
        ("nwhich", ctypes.c_uint),
        ("Pcx", ctypes.c_void_p),
        ("Px", ctypes.c_void_p),
        ("Pc", ctypes.c_void_p),
        ("nvalues", ctypes.c_uint),
        ("nlabels", ctypes.c_uint),
        ("parents", ctypes.POINTER(ctypes.c_uint)),
        ("costs", ctypes.POINTER(ctypes.c_double)),
    )


def vlfeat_bottleneck(joint):
    """Return `(children, information)` as skprim does, for a table without empty rows."""
    library = ctypes.CDLL("libvl.so.1")
    library.vl_aib_new.restype = ctypes.POINTER(_State)
    table = np.array(joint, dtype=np.float64, order="C")  # VLFeat overwrites it
    n = len(table)
    state = library.vl_aib_new(table.ctypes.data_as(ctypes.c_void_p), *table.shape)
    library.vl_aib_process(state)
    parents = np.ctypeslib.as_array(state.contents.parents, (2 * n - 1,))
    children = np.argsort(parents[:-1], kind="stable").reshape(-1, 2)
    information = np.ctypeslib.as_array(state.contents.costs, (n,)).copy()
    library.vl_aib_delete(state)
    return children, information
