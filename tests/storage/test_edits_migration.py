"""Edits that earlier releases kept only in the items' documents."""

from contextlib import closing
from hashlib import sha256
from itertools import count

import orjson
import sqlalchemy as sa
from alembic import command

from warmer.storage.catalog import database, source_table

FOUND = {"kind": "video", "width": 4, "gps": {"lat": 1, "lon": 2}}
ROW = {"year": 2023}
HELD = {
    "plain": {"": FOUND},
    "row": {"": FOUND | ROW | {"private": True}, "#r=0": FOUND | ROW},
    "film": {"#t=1": {"kind": "video", "width": 5}, "#t=2": {"kind": "video", "width": 5, "a": 1}},
}


def test_edits_are_what_differs_from_the_found_metadata_and_from_a_tables_row(tmp_path):
    stamp = f"1:2:3: {sha256(orjson.dumps(ROW)).hexdigest()[:24]}"
    rows = count()
    with closing(database.Catalog.in_folder(tmp_path)) as catalog:
        with catalog.write() as tx:
            (config := database._migrations()).attributes["connection"] = tx
            command.upgrade(config, "0013")
            sources, items = (
                sa.Table(name, sa.MetaData(), autoload_with=tx) for name in ("sources", "items")
            )
            same = dict.fromkeys(["collection_id", "revision", "written", "key", "hash", "lot"], 1)
            for name, parts in HELD.items():
                source = {"id": name, "sha256": "", "content_type": "", "found_metadata": FOUND}
                tx.execute(sources.insert().values(collection_id=1, stamp=stamp, **source))
                for part, metadata in parts.items():
                    item = {"address": f"1:{name}{part}", "parent_address": part and f"1:{name}"}
                    document = orjson.dumps({"file": "0", "metadata": metadata})
                    values = {k: v for k, v in item.items() if v} | same | {"document": document}
                    tx.execute(items.insert().values(row=next(rows), **values))
        catalog.migrate()
        with catalog.read() as connection:
            found = source_table.by_ids(connection, 1, list(HELD))
    assert {each.id: (each.given, each.edits, each.part_edits) for each in found} == {
        "plain": ({}, {}, {}),
        "row": (ROW, {"private": True}, {}),
        "film": ({}, {"width": 5, "gps": None}, {"#t=2": {"a": 1}}),
    }
