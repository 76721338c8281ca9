"""A program written against a release keeps working in every later one."""

import inspect
import json

import pytest

from compatibility import surface


@pytest.fixture(scope="module")
def now():
    return surface.current()


def test_nothing_that_was_released_is_broken(now):
    assert surface.breaks(json.loads(surface.RECORDED.read_text()), now) == []


def test_every_addition_is_recorded(now):
    assert json.loads(surface.RECORDED.read_text()) == now, "run `make surface`"


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("memvow.Memory.recall", lambda parts: parts.pop("k")),
        ("memvow.Memory.recall", lambda parts: parts.update(k="optional 10; by name")),
        ("memvow.Memory.recall", lambda parts: parts.update(k="optional 5; at 2")),
        ("memvow.Memory.recall", lambda parts: parts.update(mode="required; by name")),
        ("memvow.NotFound", lambda parts: parts.pop("(is a LookupError)")),
        ("memvow_contracts.MemoryProvider", lambda p: p.update({"(implements x)": "required"})),
        ("$ memvow forget", lambda parts: parts.pop("--text")),
        ("POST /v1/search", lambda parts: parts.update(reply="string")),
        ("schema Record", lambda parts: parts.pop("text")),
    ],
)
def test_a_break_is_caught(now, name, change):
    changed = {**now, name: dict(now[name])}
    change(changed[name])
    assert len(surface.breaks(now, changed)) == 1
    del changed[name]
    assert surface.breaks(now, changed) == [f"{name} is gone"]


def test_an_optional_addition_is_no_break(now):
    recall = {**now["memvow.Memory.recall"], "mode": "optional None; by name"}
    assert surface.breaks(now, {**now, "memvow.Memory.recall": recall, "memvow.new": {}}) == []


def test_every_public_module_says_what_it_exports():
    modules = list(surface.public_modules())
    assert len(modules) > len(surface.PACKAGES)
    assert [m.__name__ for m in modules if not (hasattr(m, "__all__") and m.__doc__)] == []


def test_every_public_class_and_function_has_a_docstring():
    def lacks_one(item):
        documented = inspect.isclass(item) or inspect.isroutine(item) or isinstance(item, property)
        return documented and not inspect.getdoc(item)

    assert [name for name, item in surface.public_objects() if lacks_one(item)] == []
