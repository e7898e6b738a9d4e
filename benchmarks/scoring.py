"""Comments per CPU-second: the encoder and the student, beside `transformers` in fp32."""

import argparse
import tempfile
import time
from pathlib import Path

import corpora
import torch

from annot.aid import transformer
from annot.jobs.creating import create_workspace
from annot.settings.aid import AidSettings
from annot.steps.scoring import scorer
from annot.values import Item

BATCH = 32


def rate(run, texts):
    run(texts[:8])
    started = time.process_time()
    run(texts)
    return len(texts) / (time.process_time() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=128, help="test comments of each corpus")
    args = parser.parse_args()
    tests = [corpora.load(args.data, name)[1].text for name in corpora.NAMES]
    few, many = ([text for test in tests for text in test[:rows]] for rows in (args.rows, 2000))
    name = AidSettings().encoder
    tokenizer, model = transformer.pretrained(name)

    @torch.inference_mode()
    def plain(texts):
        ordered = sorted(texts, key=len)
        options = {"padding": True, "truncation": True, "max_length": transformer.MAX_TOKENS}
        for start in range(0, len(ordered), BATCH):
            model(**tokenizer(ordered[start : start + BATCH], return_tensors="pt", **options))

    peer = rate(plain, few)
    print(f"transformers, fp32, sorted batches of {BATCH}: {peer:.1f}")
    encoders = [transformer.load(each, "auto") for each in AidSettings().encoders]
    for title, used in (("the same encoder", encoders[:1]), ("with the second", encoders)):
        ours = rate(lambda texts, used=used: [list(e.encode(texts)) for e in used], few)
        print(f"{title}, {encoders[0].precision}: {ours:.1f}, {ours / peer:.1f} times")
    with tempfile.TemporaryDirectory() as folder:
        student = scorer(create_workspace(Path(folder)), student=True)
        fast = rate(lambda texts: student.predict([Item(text) for text in texts]), many)
    print(f"student, with lexicon matching: {fast:,.0f}, {fast / peer:,.0f} times")


if __name__ == "__main__":
    main()
