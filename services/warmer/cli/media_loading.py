"""`warmer ingest` for a folder of media, or one file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from warmer.cli.media_metadata import Rows, join_metadata
from warmer.cli.media_moves import find_moves
from warmer.cli.media_options import MediaLoad
from warmer.cli.media_plan import make_plan
from warmer.cli.media_renaming import overwritten, rename_moved
from warmer.cli.media_sending import Sender
from warmer.cli.media_survey import survey_files
from warmer.cli.number_types import check_dtype, check_precision
from warmer.cli.terminal import counted, progress, say
from warmer.client import Collection, Invalid, NotFound, Warmer
from warmer.media.decoders.table import SOUND_SUFFIXES
from warmer.media.encoders.presets import PHOTOS_MODEL
from warmer.media.encoders.specs import NEURAL, encoder_for
from warmer.media.spreading import spread
from warmer.readers.columns import listed
from warmer.readers.folders import Listing, Why, walk
from warmer.schemas.collections import PresetName
from warmer.schemas.items import LeftOut

UNSUPPORTED_NAMED = 10


@dataclass(frozen=True)
class Outcome:
    good: int
    failed: int
    partial: bool = False  # some seconds of a file could not be indexed


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _say_left_out(left_out: Sequence[LeftOut]) -> None:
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
    for why in Why if load.list_passed_over else [Why.UNSUPPORTED]:
        if names := listing.named(why):
            say(f"Passed over, {why}:")
            shown = names if load.list_passed_over else names[:UNSUPPORTED_NAMED]
            for name in shown:
                say(f"  {name}")
            if len(shown) < len(names):
                say(f"  and {len(names) - len(shown):,} more, which --list-passed-over names")


def list_media(load: MediaLoad) -> Listing:
    if load.prune and not load.path.is_dir():
        raise Invalid("--prune is only for a folder")
    listing = walk(load.folder if load.path.is_dir() else load.folder / load.path.name)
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


def preset_for(load: MediaLoad, listing: Listing) -> PresetName:
    only_sounds = all(path.suffix.lower() in SOUND_SUFFIXES for _, path in listing.files)
    return load.preset or ("sounds" if only_sounds else "photos")


def _create(warmer: Warmer, name: str, load: MediaLoad, listing: Listing) -> Collection:
    preset = preset_for(load, listing)
    say(f"Creating {name!r} with the {preset} preset.")
    if encoder_for(load.model) != NEURAL:
        say(f"Its encoder is your own, {load.model}.")
    elif load.model or preset == "photos":
        model = load.model or f"its model ({PHOTOS_MODEL} by default, about 1.5 GB)"
        say(f"The server downloads {model} from Hugging Face, unless it has it already.")
    if preset == "photos" and encoder_for(load.model) == NEURAL:
        say("--preset classic (PRESET=classic with make) needs no download, but reads no text.")
    return warmer.create_collection(
        name,
        preset=preset,
        model=load.model,
        dtype=load.dtype,
        regions=load.regions,
        precision=load.precision,
        location=load.location,
    )


def _open(warmer: Warmer, name: str, load: MediaLoad, listing: Listing) -> Collection:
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
        say(f"{load.metadata.name} describes {len(rows):,} of them.{odd}")
    return rows


def describe_media(load: MediaLoad, listing: Listing) -> None:
    """Asks no server and decodes no file."""
    if fields := sorted({name for row in _with_metadata(load, listing).values() for name in row}):
        say(f"Metadata: {listed(fields, 50)}.")
    for name, reason in listing.failed:
        say(f"  {name}: {reason}")
    say("Nothing was sent.")


def _with_labels(collection: Collection, ids: Sequence[str]) -> str:
    count = len(collection.labelled(ids))
    return f" {count:,} of them {'is' if count == 1 else 'are'} labelled." if count else ""


def load_media(warmer: Warmer, name: str, load: MediaLoad, listing: Listing) -> Outcome:
    rows = _with_metadata(load, listing)
    collection = _open(warmer, name, load, listing)
    load = replace(load, location=collection.info().location)
    sources = {source.id: source for source in collection.sources()}
    survey = survey_files(load, listing)
    moves = find_moves(load, survey, sources)
    if replaced := overwritten(moves, sources):
        labels = _with_labels(collection, replaced)
        say(f"Overwritten by a moved file: {counted(len(replaced), 'file')}.{labels}")
    renamed = rename_moved(collection, load, survey, moves, sources)
    survey.failed |= renamed.failed
    for file_id in renamed.held:
        del sources[file_id]
    for file_id in [*renamed.failed, *renamed.held]:
        survey.files.pop(file_id, None)
    plan = make_plan(load, listing, survey, rows, sources)
    if plan.foreign:
        say(
            f"Replacing {counted(plan.foreign, 'file')} of the same name that came from elsewhere. "
            "--id-prefix keeps two folders apart."
        )
    with progress("files", len(plan.files)) as show:
        sender = Sender(collection, load.upload, show)
        sender.send(spread(plan.files, lambda file: file.id))
    result, removed = sender.result, plan.gone if load.prune else []
    if removed:
        say(f"Removing {counted(len(removed), 'file')}.{_with_labels(collection, removed)}")
        collection.delete_items(removed)
    items = collection.wait_until_indexed().items

    failed = sorted([*survey.failed.items(), *((each.id, each.reason) for each in result.failed)])
    counts = {
        "moved": renamed.moved,
        "unchanged": max(0, plan.unchanged + result.unchanged - renamed.moved),
        "changed meanwhile by someone else": result.superseded,
        "removed": len(removed),
        "failed": len(failed),
    }
    rest = "".join(f", {count:,} {kind}" for kind, count in counts.items() if count)
    say(f"{result.ingested:,} ingested{rest}. {name!r} has {counted(items, 'item')}.")
    if plan.gone and not load.prune and load.path.is_dir():
        gone, labels = counted(len(plan.gone), "file"), _with_labels(collection, plan.gone)
        say(f"Gone from the folder: {gone}, which --prune removes.{labels}")
    if failed:
        say("Failed:")
    for file_id, reason in failed:
        say(f"  {file_id}: {reason}")
    left_out = [*plan.left_out, *result.left_out]
    _say_left_out(left_out)
    good = result.ingested + result.superseded + counts["unchanged"] + renamed.moved
    return Outcome(good, len(failed), any(each.start is not None for each in left_out))
