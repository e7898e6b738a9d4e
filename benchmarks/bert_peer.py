"""The fine-tuned peer: BERT through plain `transformers`, with the usual recipe and bf16."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, get_linear_schedule_with_warmup
from transformers.trainer_pt_utils import get_length_grouped_indices

from annot.aid.transformer import MAX_TOKENS, device, has_bf16, pretrained
from annot.settings.aid import AidSettings

EPOCHS, BATCH, RATE = 3, 16, 3e-5


def fine_tune(
    train: pd.DataFrame, texts: list[str], seed: int, save_to: Path
) -> tuple[np.ndarray, float]:
    """Whether it calls each of `texts` toxic, and the CPU-seconds that training took."""
    torch.manual_seed(seed)
    tokenizer, model = pretrained(AidSettings().encoder, AutoModelForSequenceClassification)
    model.to(device()).train()

    def run(part, labels=None):
        options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS}
        inputs = tokenizer(part, return_tensors="pt", **options).to(device())
        with torch.autocast(device(), torch.bfloat16, has_bf16()):
            return model(**inputs, labels=labels)

    started = time.process_time()
    optimiser = torch.optim.AdamW(model.parameters(), lr=RATE, fused=True)
    steps = EPOCHS * -(-len(train) // BATCH)
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
    for _ in range(EPOCHS):
        order = get_length_grouped_indices(train.text.str.len().tolist(), BATCH)
        for start in torch.randperm(steps // EPOCHS) * BATCH:
            rows = train.iloc[order[start : start + BATCH]]
            labels = torch.tensor(rows.toxic.tolist(), device=device())
            run(rows.text.tolist(), labels).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    seconds = time.process_time() - started
    model.eval().save_pretrained(save_to)
    tokenizer.save_pretrained(save_to)
    order, called = np.argsort([len(text) for text in texts]), np.zeros(len(texts), bool)
    with torch.no_grad():
        for rows in np.array_split(order, len(texts) // BATCH):
            called[rows] = run([texts[row] for row in rows]).logits.argmax(1).cpu()
    return called, seconds
