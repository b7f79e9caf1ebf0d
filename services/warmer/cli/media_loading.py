"""`warmer ingest` for a folder of media, or one file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from warmer.cli.media_folders import (
    MediaLoad,
    Rows,
    join_metadata,
    plan,
    survey_files,
)
from warmer.cli.media_moves import follow_moves, with_labels
from warmer.cli.media_presets import PURPOSES, SPEECH_DOWNLOAD, preset_for, say_downloads
from warmer.cli.media_sending import Sender
from warmer.cli.number_types import check_dtype, check_precision
from warmer.cli.terminal import counted, progress, say
from warmer.client import Collection, Invalid, NotFound, Warmer
from warmer.readers.columns import listed
from warmer.readers.folders import Listing, Why, add_members, walk
from warmer.readers.pairs import comparing
from warmer.schemas.items import LeftOut, Replaced

NAMED = 10  # files in a long list


@dataclass(frozen=True)
class Outcome:
    good: int
    failed: int
    partial: bool = False  # some seconds of a file could not be indexed


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def say_left_out(left_out: Sequence[LeftOut]) -> None:
    """What many files share for one reason, such as a long step, takes one line."""
    if left_out:
        say("Left out:")
    general: dict[str, list[str]] = {}
    for each in sorted(left_out, key=lambda each: each.id):
        if each.start is None or each.end is None:
            general.setdefault(each.reason, []).append(each.id)
        else:
            say(f"  {each.id}, {_clock(each.start)} to {_clock(each.end)}: {each.reason}")
    for reason, (first, *others) in general.items():
        say(f"  {first}{f' and {len(others):,} more' if others else ''}: {reason}")


def _passed_over(listing: Listing) -> str:
    counts = Counter(why for _, why in listing.passed_over)
    named = ", ".join(f"{counts[why]:,} {why}" for why in Why if counts[why])
    return f" Passed over: {named}." if named else ""


def _name_passed_over(load: MediaLoad, listing: Listing) -> None:
    for why in Why if load.list_passed_over else [Why.TAR, Why.UNSUPPORTED]:
        if names := listing.named(why):
            say(f"Passed over, {why}:")
            shown = names if load.list_passed_over else names[:NAMED]
            for name in shown:
                say(f"  {name}")
            if len(shown) < len(names):
                say(f"  and {len(names) - len(shown):,} more, which --list-passed-over names")


def list_media(load: MediaLoad) -> Listing:
    if load.prune and not load.path.is_dir():
        raise Invalid("--prune is only for a folder")
    with comparing() as compare:
        listing = walk(load.folder if load.path.is_dir() else load.folder / load.path.name, compare)
    add_members(listing)
    if inner := load.leave_out:
        listing.files = [each for each in listing.files if not each[1].is_relative_to(inner)]
    _name_passed_over(load, listing)
    if not listing.files:
        # Also keeps --prune from emptying a collection whose disk is not mounted.
        for name, reason in listing.failed:
            say(f"  {name}: {reason}", err=True)
        if load.path.is_dir():
            raise Invalid(
                f"{load.path} holds no pictures, sounds or videos.{_passed_over(listing)}"
            )
        raise Invalid(f"{load.path} is no picture, sound or video, and no file of vectors")
    return listing


def _create(warmer: Warmer, name: str, load: MediaLoad, listing: Listing) -> Collection:
    preset = preset_for(load, listing)
    say(f"Creating {name!r} with the {preset} preset, for {PURPOSES[preset]}.")
    say_downloads(preset, load.model)
    return warmer.create_collection(
        name,
        preset=preset,
        model=load.model,
        dtype=load.dtype,
        regions=load.regions,
        precision=load.precision,
        location=load.location,
    )


def open_collection(warmer: Warmer, name: str, load: MediaLoad, listing: Listing) -> Collection:
    collection = warmer.collection(name)
    try:
        info = collection.info()
    except NotFound:
        return _create(warmer, name, load, listing)
    features = info.features.values()
    if not all(feature.encoder for feature in features):
        raise Invalid(f"the collection {name!r} takes vectors, not media; choose another name")
    models = [feature.model for feature in features]
    if load.preset not in (None, info.preset) or load.model not in (None, *models):
        raise Invalid(
            f"the collection {name!r} was made with other encoders "
            f"({', '.join(filter(None, [info.preset, *models])) or 'its own'}); "
            "leave out --preset and --model, or choose another name"
        )
    if load.regions and not info.regions:
        raise Invalid(
            f"the collection {name!r} was made without regions; "
            "leave out --regions, or choose another name"
        )
    check_dtype(info, load.dtype)
    check_precision(info, load.precision)
    if info.location and not load.location:
        collection.change(location=False)
        say(f"{name!r} keeps no positions from now on. Those that it read from files are removed.")
    return collection


def _with_metadata(load: MediaLoad, listing: Listing) -> Rows:
    rows, unused = join_metadata(load, listing)
    say(f"Found {counted(len(listing.files), 'media file')}.{_passed_over(listing)}")
    if load.metadata:
        odd = (
            f" No file fits {counted(len(unused), 'row')}, such as {unused[0]!r}." if unused else ""
        )
        say(f"{load.metadata.name} describes {len(rows.keys() - listing.twins):,} of them.{odd}")
    return rows


def describe_media(load: MediaLoad, listing: Listing) -> None:
    """Asks no server and decodes no file."""
    notes = (member.notes for member in listing.members.values())
    rows = [*_with_metadata(load, listing).values(), *notes]
    if fields := sorted({name for row in rows for name in row}):
        say(f"Metadata: {listed(fields, 50)}.")
    for name, reason in listing.failed:
        say(f"  {name}: {reason}")
    say("Nothing was sent.")


def say_replaced(collection: Collection, replaced: Sequence[Replaced]) -> None:
    labels = with_labels(collection, [each.kept_as for each in replaced])
    say(f"Other content has taken the id of {counted(len(replaced), 'file')}.{labels}")
    for each in sorted(replaced, key=lambda each: each.id)[:NAMED]:
        say(f"  {each.id} is kept as {each.kept_as}")
    say(
        "They are missing, and return with their labels and edits when you ingest them again. "
        "--id-prefix keeps two folders apart."
    )


def load_media(warmer: Warmer, name: str, load: MediaLoad, listing: Listing) -> Outcome:
    rows = _with_metadata(load, listing)
    collection = open_collection(warmer, name, load, listing)
    load = replace(load, location=collection.info().location)
    survey = survey_files(load, listing)
    sources, moved = follow_moves(collection, load, survey)
    with comparing() as compare:
        files, unchanged = plan(load, listing, survey, rows, sources, compare)
    if any(file.details["speech"] for file in files):
        say(f"For speech the server downloads {SPEECH_DOWNLOAD}, unless it has it already.")
    with progress("files", len(files)) as show:
        sender = Sender(collection, load.upload, show)
        sender.send(files)
    result, is_folder = sender.result, load.path.is_dir()
    own = (key for key, each in sources.items() if each.origin == load.origin and not each.missing)
    gone = [key for key in own if is_folder and survey.lacks(key)]
    folders = tuple(f"{load.id_prefix}{each}/" for each in listing.named(Why.PREVIEWS))
    previews = {key for key in gone if key.startswith(folders)}
    spared = set(collection.labelled(previews))  # they are still there, so their labels hold
    gone = [key for key in gone if key not in spared]
    removed = collection.mark_missing(gone).count if load.prune else 0
    info = collection.wait_until_indexed()

    failed = sorted([*survey.failed.items(), *((each.id, each.reason) for each in result.failed)])
    counts = {
        "back": result.returned,
        "moved": len(moved),
        "unchanged": max(0, len(unchanged) + result.unchanged - len(moved)),
        "changed meanwhile by someone else": result.superseded,
        "removed": removed,
        "failed": len(failed),
    }
    rest = "".join(f", {count:,} {kind}" for kind, count in counts.items() if count)
    new = result.ingested - result.returned
    say(f"{new:,} ingested{rest}. {name!r} has {counted(info.items, 'item')}.")
    if result.replaced:
        say_replaced(collection, result.replaced)
    if gone:
        fate = "kept as missing" if load.prune else "which --prune marks as missing"
        labels = with_labels(collection, gone)
        also = ", or only previews" if previews - spared else ""
        say(f"Gone from the folder{also}: {counted(len(gone), 'file')}, {fate}.{labels}")
    if info.missing_files:
        say(f"It has {counted(info.missing_files, 'missing file')}; see `warmer missing`.")
    if failed:
        say("Failed:")
    for file_id, reason in failed:
        say(f"  {file_id}: {reason}")
    left_out = [*(gap for source in unchanged for gap in source.left_out), *result.left_out]
    say_left_out(left_out)
    good = result.ingested + result.superseded + counts["unchanged"] + len(moved)
    return Outcome(good, len(failed), any(each.start is not None for each in left_out))
