"""`annot gold release` on a million rows, beside pandas reading and writing the same rows.

Each contender runs in a process of its own, start-up included. The comments are real ones, paired
up to make enough. The dimensions and the answers are made up, as only their number matters here.
"""

import argparse
import sqlite3
import sys
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from large_export import ANNOT, Cost, measure

from annot.jobs.creating import create_workspace
from annot.jobs.importing import import_files
from annot.scheme.labels import DIMENSIONS
from annot.store.versions import keep_versions
from annot.workspace import Workspace

PEERS = {
    "pandas read_sql, to_json": "pd.read_sql('SELECT * FROM flat', sqlite3.connect('flat.db'))"
    ".to_json('out', orient='records', lines=True, force_ascii=False)",
    "pandas read_csv, to_csv": "pd.read_csv('rows.csv').to_csv('out', index=False)",
    "pandas read_parquet, to_parquet": "pd.read_parquet('rows.parquet').to_parquet('out')",
}
# Five people, a hundred rounds, and a second, agreeing answer on 15% of the items.
ANSWER_ALL = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
INSERT INTO rounds SELECT i, 'weibo', i, 'closed', 0, '{now}', '{now}' FROM n;
INSERT INTO people (name, annotates, adjudicates, state, origin, joined_at)
SELECT 'person' || (id - 1), 1, 0, 'active', 'human', '{now}' FROM rounds WHERE id <= 5;
INSERT INTO assignments (id, key, round_id, item_id, person, purpose, blind, shown, notes, selector,
    probability, {columns}, state, live, created_at)
SELECT 2 * id + second, 2 * id + second, 1 + id / 20 % 100, id,
    'person' || ((id + second) % 5), iif(id % 20 < 3, 'overlap', 'review'), id % 20 < 3,
    '{{}}', '{{}}', 'aid_doubtful', 1, {versions}, 'answered', 0, '{now}'
FROM items, (SELECT 0 AS second UNION SELECT 1) WHERE NOT second OR id % 20 < 3;
INSERT INTO answers (assignment_id, codes, toxic, type, intensity, target, intent, comment,
    answered_at, collected_at)
SELECT id, iif(toxic, json_array(type, intensity, target, intent), '["clean"]'), toxic, type,
    intensity, target, intent, '', '{now}', '{now}'
FROM assignments JOIN labels USING (item_id);
UPDATE labels SET origin = 'human', import_id = NULL, assignment_id = 2 * item_id,
    decided = iif(item_id % 20 < 3, 'agreed', 'single'),
    soft = iif(toxic, json_object(type, 1.0, intensity, 1.0, target, 1.0, intent, 1.0),
        json_object('clean', 1.0));
"""


def stock(data: Path, folder: Path, rows: int) -> Workspace:
    real = pd.read_csv(data / "chnci" / "other_platforms.csv.gz").dropna(subset="text")
    real, rng = real.drop_duplicates("text"), np.random.default_rng(0)
    first, second = (real.sample(rows, replace=True, random_state=rng) for _ in range(2))
    table = first[["platform", "thread", "toxic"]].reset_index(drop=True)
    table["text"] = first.text.to_numpy() + "，" + second.text.str[:10].to_numpy()
    table["thread"] += "-" + (table.index // 100).astype(str)
    ws = create_workspace(folder, aid="linear")
    for name in DIMENSIONS:
        table[name] = np.where(table.toxic, rng.choice(ws.scheme.values(name), rows), "")
    table.to_csv(folder / "comments.csv", index=False)
    import_files(ws, [folder / "comments.csv"])
    return ws


def answer_all(ws: Workspace) -> None:
    with ws.db.begin() as db:
        versions = keep_versions(db, ws.versioned_texts("weibo"))
    quoted = ", ".join(map(repr, versions.values()))
    script = ANSWER_ALL.format(
        columns=", ".join(versions), versions=quoted, now="2025-01-01 00:00:00"
    )
    with closing(sqlite3.connect(ws.path / "annot.db")) as db:
        db.executescript(script)


def compare(ws: Workspace, origin: str) -> None:
    def annot(*arguments: str) -> Cost:
        return measure(*ANNOT, "gold", *arguments)

    found = {"annot gold release": annot("release", origin, "--origin", origin)}
    found["annot gold verify"] = annot("verify", origin)
    for name in ("rows.csv", "rows.parquet"):
        found[f"annot gold export -o {name}"] = annot("export", origin, "-o", name)
    flat, rows = ws.path / "flat.db", 0
    flat.unlink(missing_ok=True)
    with closing(sqlite3.connect(flat)) as db:
        for part in pd.read_csv(ws.path / "rows.csv", chunksize=100_000, low_memory=False):
            rows += part.to_sql("flat", db, index=False, if_exists="append") or 0
    for name, code in PEERS.items():
        program = f"import sqlite3, pandas as pd; {code}"
        found[name] = measure(sys.executable, "-W", "ignore", "-c", program)
    print(f"\n{rows:,} {origin} rows")
    print(*(line for line in found["annot gold release"].output.splitlines() if "aside" in line))
    for name, cost in found.items():
        ratio = f"; release / this: {found['annot gold release'].cpu / cost.cpu:.2f}"
        print(f"{name:<36}{cost}{ratio * (name in PEERS)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args()
    data = options.data.resolve()
    for rows in options.rows:
        with TemporaryDirectory() as folder, chdir(folder):
            ws = stock(data, Path(folder), rows)
            compare(ws, "imported")
            answer_all(ws)
            compare(ws, "human")
            ws.db.dispose()


if __name__ == "__main__":
    main()
