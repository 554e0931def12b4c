import ast
from pathlib import Path

import pytest

import skprim

ROOT = Path(skprim.__file__).parent
LAYERS = [
    {"_utils"},
    {"_core", "metrics", "model_selection", "parallel"},
    {"_kernels"},
    {"_solvers"},
    {"decomposition"},
    {"features"},
    {"recognition"},
    {"datasets", "io", "plot"},
    {"recipes"},
    {"cli", "__main__"},
]


def layer(name):
    """The package's own `__init__` is the bottom layer."""
    return next((number for number, names in enumerate(LAYERS, 1) if name in names), 0)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down():
    wrong = []
    for path in ROOT.rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts[0]
        for package, name, *_ in (f"{each}.".split(".") for each in imports(path)):
            target = skprim._MODULE_OF.get(name, name).partition(".")[0]
            if package == "skprim" and layer(target) > layer(own):
                wrong.append((path.name, name))
            if package == "sklearn" and own in ("_kernels", "_solvers"):
                wrong.append((path.name, package))
    assert wrong == []


@pytest.mark.parametrize("name", skprim.__all__)
def test_public_names_resolve(name):
    assert getattr(skprim, name).__name__ == name


def test_the_stub_names_what_is_exported():
    exported = {f"skprim.{module}.{name}" for name, module in skprim._MODULE_OF.items()}
    assert set(imports(ROOT / "__init__.pyi")) == exported
