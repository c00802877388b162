"""Interfaces parse, call a feature and render. Only features use the gate, and so only they open transactions."""

import ast
from pathlib import Path

import pytest

import rotulus


@pytest.mark.parametrize("package", ["interfaces", "integrations"])
def test_no_interface_uses_the_gate(package):
    files = list((Path(rotulus.__file__).parent / package).rglob("*.py"))
    uses = [
        f"{file}:{node.lineno}"
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr == "gate"
    ]
    assert files and uses == []
