"""Keywords in XMP sidecars, for Lightroom, digiKam and immich. No original is changed.

digiKam and immich each read only the first list of keywords that they find, and a sidecar's lists
hide the file's own. So a keyword goes into every list that is in use, and a list that is new to the
sidecar starts with the keywords that the file has.
"""

import mmap
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lxml import etree
from PIL import Image, IptcImagePlugin

from warmer.cli.collecting import Row, listing_failure, original_of, report
from warmer.cli.terminal import counted, say
from warmer.client import Collection, Invalid
from warmer.media.decoders.table import DEVELOPED_SUFFIXES, MEDIA_SUFFIXES, RAW_SUFFIXES

Element = Any

_PREFIXES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "warmer": "urn:warmer:xmp:1/",
}
_FLAT, _TREE = "dc:subject", "lr:hierarchicalSubject"
_LISTS = {
    _FLAT: "Bag",
    _TREE: "Bag",
    "digiKam:TagsList": "Seq",
    "MicrosoftPhoto:LastKeywordXMP": "Bag",
}
_ADDED = "warmer:Added"  # "OWNER KEYWORD" for each that an export has added, and may take back
_PACKET = re.compile(rb"<x:x[am]pmeta.{0,4000000}?</x:x[am]pmeta>", re.DOTALL)
_EMPTY = '<x:xmpmeta xmlns:x="{x}">\n<rdf:RDF xmlns:rdf="{rdf}">\n</rdf:RDF>\n</x:xmpmeta>'
_SEARCHED_BYTES = 32 << 20  # at each end of a file
_IPTC_KEYWORDS = (2, 25)


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{_PREFIXES[prefix]}}}{local}"


def _parse(content: bytes) -> Element:
    """Gives its `rdf:RDF`. Raises ValueError."""
    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise ValueError(f"its sidecar is damaged: {error.msg}") from None
    if (rdf := next(root.iter(_tag("rdf:RDF")), None)) is None:
        raise ValueError("its sidecar is not XMP")
    return rdf


def _entries(rdf: Element, name: str) -> list[Element]:
    return list(rdf.xpath(f"rdf:Description/{name}/*/rdf:li", namespaces=_PREFIXES))


def _texts(rdf: Element, name: str) -> list[str]:
    return [each.text for each in _entries(rdf, name) if each.text]


def _append(rdf: Element, name: str, texts: Iterable[str]) -> None:
    found = rdf.xpath(f"rdf:Description/{name}/*", namespaces=_PREFIXES)
    if not found:
        if rdf.xpath(f"rdf:Description[@{name} or normalize-space({name})]", namespaces=_PREFIXES):
            raise ValueError(f"its sidecar's {name} is not a list")
        about = rdf.xpath("string(rdf:Description/@rdf:about)", namespaces=_PREFIXES)
        nsmap = {(prefix := name.partition(":")[0]): _PREFIXES[prefix]}
        holder = next(iter(rdf.xpath(f"rdf:Description/{name}", namespaces=_PREFIXES)), None)
        if holder is None:
            new = etree.SubElement(rdf, _tag("rdf:Description"), {_tag("rdf:about"): about}, nsmap)
            holder, new.tail = etree.SubElement(new, _tag(name)), "\n"
        found = [etree.SubElement(holder, _tag(f"rdf:{_LISTS.get(name, 'Bag')}"))]
    for text in texts:
        if text not in _texts(rdf, name):
            etree.SubElement(found[0], _tag("rdf:li")).text = text


def _remove(rdf: Element, name: str, text: str) -> None:
    for entry in _entries(rdf, name):
        if entry.text == text:
            entry.getparent().remove(entry)


def _embedded(file: Path) -> dict[str, list[str]]:
    """The lists of keywords inside a file. XMP is made to be found by a search of the bytes."""
    lists: dict[str, list[str]] = {name: [] for name in _LISTS}
    with suppress(ValueError), file.open("rb") as opened:
        with mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            ends = content[:_SEARCHED_BYTES], content[-_SEARCHED_BYTES:]
        if packet := _PACKET.search(ends[0]) or _PACKET.search(ends[1]):
            lists = {name: _texts(_parse(packet[0]), name) for name in _LISTS}
    if not lists[_FLAT]:
        with (
            suppress(OSError, SyntaxError, ValueError),
            Image.open(file, formats=["JPEG"]) as image,
        ):
            found = (IptcImagePlugin.getiptcinfo(image) or {}).get(_IPTC_KEYWORDS, [])
            for word in [found] if isinstance(found, bytes) else found:
                is_utf8 = word.decode(errors="ignore").encode() == word
                lists[_FLAT].append(word.decode("utf-8" if is_utf8 else "latin-1"))
    return lists


def _edit(rdf: Element, owner: str, keywords: Sequence[str], file: Path | None) -> None:
    """Makes `keywords` those that `owner` has added. A person's own are never removed."""
    added = [(*text.split(" ", 1), text) for text in _texts(rdf, _ADDED) if " " in text]
    by_others = {keyword for by, keyword, _ in added if by != owner}
    for by, keyword, text in added:
        if by == owner and keyword not in keywords:
            _remove(rdf, _ADDED, text)
            for name in () if keyword in by_others else _LISTS:
                _remove(rdf, name, keyword)
    if not (keywords and file):
        return
    inside = _embedded(file)
    lists = {name: _texts(rdf, name) or inside[name] for name in _LISTS}
    new = [each for each in keywords if each in by_others or each not in lists[_FLAT]]
    lists[_TREE] = lists[_TREE] or lists[_FLAT]
    for name, held in lists.items():
        if held or name in (_FLAT, _TREE):
            # A keyword that a person has filed under another stays only there.
            leaves = {re.split("[|/]", each)[-1] for each in held} if name != _FLAT else set()
            _append(rdf, name, [*held, *(each for each in keywords if each not in leaves)])
    if new:
        _append(rdf, _ADDED, (f"{owner} {each}" for each in new))


def _update(
    sidecar: Path, start: Path, owner: str, keywords: Sequence[str], file: Path | None
) -> bool:
    """Returns whether the sidecar has changed. If there is none, it begins as a copy of `start`."""
    source = next((each for each in (sidecar, start) if each.is_file()), None)
    try:
        rdf = _parse((source and source.read_bytes()) or _EMPTY.format(**_PREFIXES).encode())
        before = etree.tostring(rdf)
        _edit(rdf, owner, keywords, file)
    except ValueError as error:
        raise Invalid(str(error)) from None
    if source == sidecar and etree.tostring(rdf) == before:
        return False
    sidecar = sidecar.resolve()
    with TemporaryDirectory(dir=sidecar.parent, prefix=".") as scratch:  # no half file is left
        draft = Path(scratch, "draft")
        draft.write_bytes(etree.tostring(rdf.getroottree(), encoding="utf-8") + b"\n")
        if source:
            shutil.copymode(source, draft)
        draft.replace(sidecar)
    return True


class _Folders:
    """Says which sidecars are a file's. `a.xmp` is that of the only `a`, or else of the raw one."""

    def __init__(self, collection: Collection) -> None:
        self._collection, self._by_stem = collection, cache(self._list)

    def _list(self, folder: Path) -> dict[str, list[Path]]:
        by_stem = defaultdict[str, list[Path]](list)
        for path in sorted(folder.iterdir()):
            by_stem[path.stem].append(path)
        return by_stem

    def _sidecar(self, folder: Path, stem: str) -> Path:
        found = (each for each in self._by_stem(folder)[stem] if each.suffix.lower() == ".xmp")
        return next(found, folder / f"{stem}.xmp")

    def sidecars(self, file_id: str, file: Path) -> Iterator[tuple[Path, Path, Path]]:
        """Each with the sidecar that a new one starts from, and the file that it describes.

        Lightroom reads only `a.xmp`, and only beside a raw file. immich reads that too, until there
        is an `a.jpg.xmp`.
        """
        namesakes = self._by_stem(file.parent)[file.stem]
        media = [each for each in namesakes if each.suffix.lower() in MEDIA_SUFFIXES]
        raws = [each for each in media if each.suffix.lower() in RAW_SUFFIXES]
        short, long = (self._sidecar(file.parent, stem) for stem in (file.stem, file.name))
        # A raw file that is no item was passed over, as the same photo.
        is_pair = len(raws) == 1 and file.suffix.lower() in DEVELOPED_SUFFIXES
        is_pair = is_pair and not self._collection.lookup([_with_suffix(file_id, raws[0])])
        has_short = raws == [file] or (media == [file] and short.exists())
        if long.exists() or not has_short:
            yield long, short if is_pair or not raws else long, file
        if has_short or is_pair:
            yield short, short, raws[0] if is_pair else file


def _with_suffix(file_id: str, other: Path) -> str:
    return file_id.rpartition(".")[0] + other.suffix


def write_keywords(
    collection: Collection, rows: Sequence[Row], originals: Path, owner: str
) -> bool:
    """Each row's `class` becomes a keyword of its file. Returns whether none has failed.

    `owner` is the session or project. What it added earlier, and no longer gives, is taken back.
    """
    classes = defaultdict[str, set[str]](set)
    for row in rows:
        if row.get("label") != "negative":
            classes[row["parent"] or row["id"]].add(row["class"])
    if odd := [name for names in classes.values() for name in names if re.search("[|/]", name)]:
        raise Invalid(f"photo programs would cut the keyword {odd[0]!r} in two; rename the class")
    folders, failed, done, seen = _Folders(collection), list[str](), Counter[bool](), set[Path]()
    for file_id, names in classes.items():
        with listing_failure(file_id, failed):
            file = original_of(file_id, originals)
            for sidecar, start, photo in folders.sidecars(file_id, file):
                seen.add(sidecar.resolve())
                done[_update(sidecar, start, owner, sorted(names), photo)] += 1
    taken_back = 0
    # After a failure, as with the wrong folder, a sidecar that was not seen may still be right.
    for sidecar in [] if failed else list(originals.resolve().rglob("*.[xX][mM][pP]")):
        if sidecar.is_file() and sidecar.resolve() not in seen:
            with listing_failure(str(sidecar), failed):
                if f">{owner} ".encode() in sidecar.read_bytes():
                    taken_back += _update(sidecar, sidecar, owner, [], None)
    held = f" {done[False]:,} had them already." if done[False] else ""
    say(f"Wrote keywords into {counted(done[True], 'sidecar')} in {originals}.{held}")
    if taken_back:
        say(f"Took back the keywords of {counted(taken_back, 'file')} that no longer match.")
    return report(failed)
