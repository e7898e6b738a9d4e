"""BERT or RoBERTa, fine-tuned whole, with a head per dimension on the mean of its last layer."""

from pathlib import Path
from typing import Any, Self

from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer

from annot.aid.explaining.attribution import Attribution
from annot.aid.neural.layers import mean_pool
from annot.aid.neural.loop import Recipe
from annot.aid.neural.pretrained import PretrainedNetwork
from annot.aid.protocol import Examples
from annot.settings.aid import AidSettings


class Bert(PretrainedNetwork):
    recipe = Recipe(epochs=3, batch=16, rate=3e-5, head_rate=1e-3, most_rows=30_000)
    is_large = True

    def __init__(self, tokenizer: Any, body: Any) -> None:
        super().__init__(tokenizer)
        self.body, self.width = body, body.config.hidden_size
        # Tokens that the labels happen to hold would drift away from all the others.
        body.get_input_embeddings().requires_grad_(False)

    @classmethod
    def start(cls, examples: Examples, settings: AidSettings) -> Self:
        return cls(*cls.published(examples, settings))

    @classmethod
    def blank(cls, folder: Path, weights: dict[str, Tensor]) -> Self:
        body = AutoModel.from_config(AutoConfig.from_pretrained(folder, trust_remote_code=False))
        return cls(AutoTokenizer.from_pretrained(folder, trust_remote_code=False), body)

    def forward(self, ids: Tensor) -> Tensor:
        real = ids >= 0
        output = self.body(ids.where(real, self.tokenizer.pad_token_id), attention_mask=real.long())
        return mean_pool(output.last_hidden_state, real)

    def attribute(self, text: str) -> Attribution:
        from annot.aid.explaining.gradients import integrated_gradients

        [ids], places = self.padded(self.encode([text])), self.read_places(text)
        weights = integrated_gradients(
            lambda ids: self.line[0] * self.head(self.eval()(ids))[:, 0],
            self.body.get_input_embeddings(),
            ids,
            ids.where(
                ids.new_tensor([a == b for a, b in places]) > 0, self.tokenizer.mask_token_id
            ),
        )
        return Attribution.of("integrated gradients", text, places, weights)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.body.config.save_pretrained(folder)


class Roberta(Bert):
    chinese = "hfl/chinese-roberta-wwm-ext"
    english = "FacebookAI/roberta-base"
