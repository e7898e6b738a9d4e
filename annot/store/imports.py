"""Storing comments by the million: whole columns at a time, past SQLAlchemy's work per row."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv
from sqlalchemy import Connection, Engine, Table, func, select

from annot.scheme.labels import LABEL_FIELDS, Label, Origin
from annot.store.database import chunks, insert_new
from annot.store.tables.corpus import comments, contexts, fingerprints, imports, items, repeats
from annot.store.tables.work import labels
from annot.values import now

Ids = NDArray[np.int64]

_VALUES_PER_STATEMENT = 900
_STATEMENTS_AT_ONCE = 50
"""Few enough that their values, as Python objects, stay in the processor's cache."""
_DROPPED = "dropped indexes"


@contextmanager
def adding(engine: Engine) -> Iterator[Connection]:
    """One transaction, in which nobody else adds items."""
    with engine.connect() as db:
        if db.dialect.name != "sqlite":
            db.exec_driver_sql("LOCK TABLE items IN SHARE ROW EXCLUSIVE MODE")
        else:
            db.detach()  # These settings must end with the connection.
            # Random keys touch every page of an index.
            db.exec_driver_sql("PRAGMA cache_size = -200000")
            # Every id written here was read or made under this lock. Checking it again would
            # make SQLite copy each page that a statement changes, in case it had to undo it.
            db.exec_driver_sql("PRAGMA foreign_keys = OFF")
            db.exec_driver_sql("BEGIN IMMEDIATE")
        yield db
        for index in db.info.pop(_DROPPED, ()):
            index.create(db)
        db.commit()


def start_import(db: Connection, name: str) -> int:
    added = db.execute(imports.insert().values(name=name, started_at=now()).returning(imports.c.id))
    return int(added.scalar_one())


def finish_import(db: Connection, import_id: int, repeated: Ids) -> None:
    _copy(db, repeats, {"comment_key": repeated}, {"import_id": import_id})
    db.execute(imports.update().filter_by(id=import_id).values(finished_at=now()))


def forget_import(db: Connection, import_id: int) -> None:
    """Remove the record of an import that added nothing."""
    db.execute(imports.delete().filter_by(id=import_id))


def saved_fingerprints(db: Connection) -> Iterator[bytes]:
    yield from db.scalars(select(fingerprints.c.members).order_by(fingerprints.c.id))


def save_fingerprints(db: Connection, members: bytes) -> None:
    if members:
        db.execute(fingerprints.insert().values(members=members))


def find_items(db: Connection, keys: Ids) -> tuple[Ids, NDArray[np.bool_]]:
    """For each of these sorted keys, its item's id or 0, and whether that item is withdrawn."""
    query = "SELECT items.key, items.id, CAST(items.text IS NULL AS INTEGER) FROM {} items"
    found = _lookup(db, query, "items.key", keys, 3)
    ids, withdrawn = np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
    at = np.searchsorted(keys, found[:, 0])
    ids[at], withdrawn[at] = found[:, 1], found[:, 2]
    return ids, withdrawn


def known_comments(db: Connection, keys: Ids) -> Ids:
    """The key and the import of each of these comments that is stored."""
    query = "SELECT comments.key, comments.import_id FROM {} comments"
    return _lookup(db, query, "comments.key", keys, 2)


def add_items(db: Connection, columns: Mapping[str, Any], **constants: object) -> Ids:
    """Insert new items, and give their ids."""
    ids = _last_item(db) + 1 + np.arange(len(columns["key"]))
    _copy(db, items, {"id": ids, **columns}, constants)
    if len(ids) and db.dialect.name != "sqlite":
        db.execute(select(func.setval(func.pg_get_serial_sequence("items", "id"), int(ids[-1]))))
    return ids


def add_comments(db: Connection, columns: Mapping[str, Any], import_id: int) -> None:
    rows = len(columns["key"])
    if db.dialect.name == "sqlite" and rows > 50_000 and rows > _last_item(db) / 3:
        # For so many rows it is quicker to build the indexes again when the transaction ends.
        for index in db.info.setdefault(_DROPPED, comments.indexes):
            index.drop(db, checkfirst=True)
    _copy(db, comments, columns, {"import_id": import_id})


def add_contexts(
    db: Connection, kind: str, platform: pa.Array, ref: pa.Array, text: pa.Array
) -> int:
    """Keep the first text for each reference, and count those that are new."""
    table = pa.table({"platform": platform, "ref": ref, "text": text})
    table = table.filter(pc.and_(pc.not_equal(ref, ""), pc.not_equal(text, "")))
    if not len(table):
        return 0
    rows = table.group_by(table.column_names, use_threads=False).aggregate([]).to_pylist()
    count = select(func.count()).select_from(contexts)
    before = db.scalar(count) or 0
    insert_new(db, contexts, [{**row, "kind": kind} for row in rows])
    return (db.scalar(count) or 0) - before


def stored_labels(db: Connection, ids: Ids, origin: Origin) -> dict[int, Label]:
    query = select(labels.c.item_id, *labels.c[LABEL_FIELDS]).filter_by(origin=origin)
    seen: dict[tuple[Any, ...], Label] = {}
    return {
        row[0]: seen.get(row[1:]) or seen.setdefault(row[1:], Label(*row[1:]))
        for chunk in chunks(ids.tolist())
        for row in db.execute(query.where(labels.c.item_id.in_(chunk))).all()
    }


def drop_labels(db: Connection, ids: list[int], origin: Origin) -> None:
    for chunk in chunks(ids):
        db.execute(labels.delete().filter_by(origin=origin).where(labels.c.item_id.in_(chunk)))


def add_labels(db: Connection, ids: Ids, distinct: list[dict[str, Any]], index: Any) -> None:
    """Give each item the row of `distinct`, less its `item_id`, that `index` points to."""
    rows = pa.Table.from_pylist(distinct).drop_columns("item_id")
    same = {n: distinct[0][n] for n in rows.column_names if len(rows[n].unique()) == 1}
    varying = rows.drop_columns(list(same))
    columns = {name: varying[name].take(index).combine_chunks() for name in varying.column_names}
    _copy(db, labels, {"item_id": ids, **columns}, same)


def _last_item(db: Connection) -> int:
    return db.scalar(select(func.max(items.c.id))) or 0


def _lookup(db: Connection, query: str, key: str, keys: Ids, width: int) -> Ids:
    cursor = db.connection.cursor()
    if db.dialect.name == "sqlite":
        query = f"{query.format('json_each(?) AS wanted CROSS JOIN')} ON {key} = wanted.value"
        cursor.execute(query, (json.dumps(keys.tolist()),))
    else:
        query = f"{query.format('')} WHERE {key} = ANY(%s::bigint[])"
        cursor.execute(query, ("{" + json.dumps(keys.tolist())[1:-1] + "}",))
    return np.array(cursor.fetchall(), np.int64).reshape(-1, width)


def _copy(
    db: Connection, table: Table, columns: Mapping[str, Any], constants: Mapping[str, object]
) -> None:
    """Insert Arrow or NumPy columns, and constants. Empty text is stored as null."""
    arrays = {name: pa.array(values) for name, values in columns.items()}
    for name, array in arrays.items():
        if pa.types.is_timestamp(array.type):
            arrays[name] = array = array.cast(pa.string())  # As SQLAlchemy writes a time.
        if pa.types.is_string(array.type) and (empty := pc.equal(array, "")).true_count:
            arrays[name] = pc.if_else(empty, None, array)
    arrays = {name: array for name, array in arrays.items() if array.null_count < len(array)}
    constants = {name: value for name, value in constants.items() if value is not None}
    if arrays:
        copy = _copy_to_sqlite if db.dialect.name == "sqlite" else _copy_to_postgres
        target = f"{table.name} ({', '.join([*constants, *arrays])})"
        copy(db.connection.cursor(), target, list(constants.values()), list(arrays.values()))


def _copy_to_postgres(cursor: Any, target: str, same: list[Any], arrays: list[pa.Array]) -> None:
    every = [*(pa.repeat(value, len(arrays[0])) for value in same), *arrays]
    table, sink = pa.table(every, list(map(str, range(len(every))))), pa.BufferOutputStream()
    csv.write_csv(table, sink, csv.WriteOptions(include_header=False))
    with cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
        copy.write(memoryview(sink.getvalue()))


def _copy_to_sqlite(cursor: Any, target: str, same: list[Any], arrays: list[pa.Array]) -> None:
    """Many rows to a statement, which is far quicker than a statement for each."""
    # NULLIF, like any function, would make SQLite keep a journal for each statement.
    chosen = [f"?{i + 1}" for i in range(len(same))] + [
        f"CASE WHEN column{i} <> '' THEN column{i} END" if array.null_count else f"column{i}"
        for i, array in enumerate(arrays, 1)
    ]
    insert = f"INSERT OR FAIL INTO {target} SELECT {', '.join(chosen)} FROM"
    row, rows = f"({', '.join('?' * len(arrays))})", _VALUES_PER_STATEMENT // len(arrays)
    step = rows * _STATEMENTS_AT_ONCE
    for start in range(0, len(arrays[0]), step):
        cells = np.column_stack([_bindable(array[start : start + step]) for array in arrays])
        for at in range(0, len(cells), rows):
            some = cells[at : at + rows]
            values = ", ".join([row] * len(some))
            cursor.execute(f"{insert} (VALUES {values})", same + some.ravel().tolist())


def _bindable(array: pa.Array) -> NDArray[np.object_]:
    """The driver is slow to bind None and booleans, so it gets empty text and integers."""
    if pa.types.is_string(array.type):
        return np.asarray(array.fill_null(""))
    cells = np.asarray(array.cast(pa.int64()).fill_null(0)).astype(object)
    cells[np.asarray(array.is_null())] = ""
    return cells
