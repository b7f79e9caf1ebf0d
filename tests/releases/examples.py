"""The examples of the manual: today's, and those of the last release."""

import json
import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from tests.releases import records

ROOT = Path(__file__).parents[2]
# By page, the language and the text of each block that can be run.
Examples = dict[str, list[list[str]]]


class Change(BaseModel, extra="forbid"):
    """One entry of changed_examples.toml, which explains the fields."""

    changelog: str
    page: str
    old: str = ""
    new: str = ""
    server: dict[str, str] = {}


class Page(NamedTuple):
    """`server` has the settings that the page's own server needs."""

    name: str
    blocks: list[list[str]]
    server: dict[str, str]


def pages(root: Path) -> list[Path]:
    return [root / "README.md", *sorted((root / "docs").rglob("*.md"))]


def examples_in(root: Path) -> Examples:
    block = re.compile(r"^```(bash|python)\n(.*?)^```$", re.M | re.S)
    found = {page.name: block.findall(page.read_text()) for page in pages(root)}
    return {name: list(map(list, blocks)) for name, blocks in found.items() if blocks}


def _unwrapped(text: str) -> str:
    return " ".join(text.split())


def changed(examples: Examples, changes: list[Change], changelog: str) -> list[Page]:
    """The pages as a user has them who has followed the changelog."""
    unreleased = re.search(r"^## Unreleased\n(.*?)(?=^## |\Z)", changelog, re.M | re.S)
    announced = _unwrapped(unreleased[1]) if unreleased else ""
    result = {name: Page(name, blocks, {}) for name, blocks in examples.items()}
    for change in changes:
        if len(change.changelog.split()) < 4 or _unwrapped(change.changelog) not in announced:
            raise ValueError(f"quote a sentence from Unreleased, in CHANGELOG.md: {change}")
        page = result[change.page]
        blocks = [[kind, text.replace(change.old, change.new)] for kind, text in page.blocks]
        result[page.name] = Page(page.name, blocks, page.server | change.server)
        if result[page.name] == page:
            raise ValueError(f"this changes no example: {change}")
    return list(result.values())


def current() -> list[Page]:
    return [Page(name, blocks, {}) for name, blocks in examples_in(ROOT).items()]


def released() -> list[Page]:
    examples = json.loads(records.read(records.RELEASES[-1], "examples.json"))
    listed = tomllib.loads(Path(__file__).with_name("changed_examples.toml").read_text())
    changes = [Change(**each) for each in listed.get("change", [])]
    return changed(examples, changes, (ROOT / "CHANGELOG.md").read_text())
