"""The examples in the public docstrings run as they are pasted."""

import doctest

import pytest
from conftest import ROOT

import greycard

CALLED = [name for name in greycard.__all__ if name.islower()] + ["Tracker"]


@pytest.mark.parametrize("name", CALLED)
def test_each_public_function_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    example = doctest.DocTestParser().get_doctest(getattr(greycard, name).__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert failed == 0 < attempted
