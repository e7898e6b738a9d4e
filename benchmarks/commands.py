"""Each command as users run it, on small and large workspaces: seconds and peak memory.

The aid model is `linear`, so that the encoder's fixed cost hides nothing that grows. Earlier
rounds of 200 items are answered by script; the timed rounds push to a real Doccano.
"""

import argparse
import sys
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from large_export import ANNOT, measure, write_export

from annot.jobs.creating import create_workspace
from annot.steps.tool import managed_server
from annot.store.items import get_items

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.people import CLEAN, INSULT, MemoryTool, hire

ROUND = "round --platform weibo"
COMMANDS = [
    "--help",
    "status",
    f"{ROUND} --dry-run",
    ROUND,
    f"{ROUND} --collect-only",
    "search 不可能的话",
    "show {item}",
    "label {item} A2 B2 C2 D2",
    "requeue --term 垃圾",
    "model train",
    "agreement",
    "team work",
    "lexicon suggest",
    "guide suggest",
    "report",
    "gold release v1",
    "gold export v1 -o {folder}/gold.csv",
    "backup {folder}/backup.zip",
    "withdraw {item}",
    "scan {folder}/comments.csv --lexicon-only -o {folder}/scan.csv",
    "scan {folder}/comments.csv -o {folder}/scan.csv",
]
PROGRAMS = ["gold('v1')", "predict(['你真垃圾'] * 1000)"]


def answer(person, text):
    """Insults by a few characters, and one annotator who differs now and then."""
    toxic = bool(set(text) & set("你蠢傻滚死"))
    slips = person == "bo" and zlib.crc32(text.encode()) % 10 == 0
    return INSULT if toxic != slips else CLEAN


def costs(data, folder, comments, rounds):
    ws = create_workspace(folder / "ws", aid="linear")
    write_export(data, folder / "comments.csv", comments, crawler=True)

    def run(line, item=None):
        return measure(*ANNOT, *line.format(folder=folder, item=item).split(), "-w", ws.path)

    for name in ("import", "import, again"):
        yield name, run("import {folder}/comments.csv --platform weibo")
    hire(ws, "an", "bo", adjudicator="judge")
    MemoryTool().play(ws, rounds, answer, platform="weibo", size=200)
    # A new label in the train split gives `model train` something to do.
    with ws.db.connect() as db:
        item = min(n for n, one in get_items(db, range(500, 600)).items() if one.split == "train")
    try:
        run("doccano up")
        for line in COMMANDS:
            yield line.replace("{folder}/", "").format(item="ID"), run(line, item)
    finally:
        managed_server(ws).stop()
    for call in PROGRAMS:
        program = f"import annot; annot.open({str(ws.path)!r}).{call}"
        yield f"open().{call}", measure(sys.executable, "-c", program)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    cases = ["1000x1", "100000x1", "100000x50", "1000000x1"]
    parser.add_argument("--cases", nargs="+", default=cases, help="COMMENTSxROUNDS")
    options = parser.parse_args()
    for case in options.cases:
        with TemporaryDirectory() as folder:
            for name, cost in costs(options.data, Path(folder), *map(int, case.split("x"))):
                print(f"{case} | {name} | {cost}", flush=True)


if __name__ == "__main__":
    main()
