"""A released example may change only beside an entry of the changelog. test_docs.py runs them."""

import pytest

from tests.releases.examples import Change, Page, changed

EXAMPLES = {"a.md": [["bash", "curl one\ncurl two\n"]], "b.md": [["bash", "curl three\n"]]}
CHANGELOG = """# Changelog

## Unreleased

- Requests need a key. Send it
  in a header.

## 1234567

- This was changed long ago.
"""
HEADER = {"page": "a.md", "old": "curl", "new": "curl -H key"}


def test_an_announced_change_applies_to_its_page():
    quote = "Send it in a header."
    keyless = Change(changelog=quote, page="b.md", server={"no_keys": "1"})
    assert changed(EXAMPLES, [Change(changelog=quote, **HEADER), keyless], CHANGELOG) == [
        Page("a.md", [["bash", "curl -H key one\ncurl -H key two\n"]], {}),
        Page("b.md", EXAMPLES["b.md"], {"no_keys": "1"}),
    ]


@pytest.mark.parametrize(
    "quote", ["", "a key", "Nobody has said this.", "This was changed long ago."]
)
def test_a_change_that_is_not_announced_for_the_next_release_is_refused(quote):
    with pytest.raises(ValueError, match=r"CHANGELOG\.md"):
        changed(EXAMPLES, [Change(changelog=quote, **HEADER)], CHANGELOG)


def test_a_change_that_meets_no_example_is_refused():
    stale = Change(changelog="Requests need a key.", page="a.md", old="wget", new="curl")
    with pytest.raises(ValueError, match="changes no example"):
        changed(EXAMPLES, [stale], CHANGELOG)
