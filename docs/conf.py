"""Sphinx settings. Build with `sphinx-build -W docs docs/_build`; it needs no network."""

import skprim

project = "skprim"
copyright = "the skprim developers"
release = skprim.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_*"]  # the build, the templates, and fragments that pages include
templates_path = ["_templates"]
default_role = "literal"
html_theme = "furo"
html_title = f"skprim {release}"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

autodoc_typehints = "none"
autosummary_ignore_module_all = False
# scikit-learn generates these methods, with docstrings that link into its own manual.
_ROUTED = ["fit", "partial_fit", "predict", "score", "split", "transform", "inverse_transform"]
autosummary_context = {"requests": [f"set_{method}_request" for method in _ROUTED]}
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
}
