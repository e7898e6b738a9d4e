import numpy as np
import pytest

from annot.aid import embeddings, transformer
from annot.aid.kinds.encoder import EncoderModel
from annot.aid.registry import Registry
from annot.errors import AnnotError
from annot.jobs.importing import import_files
from annot.settings.aid import AidSettings
from annot.steps import scoring
from annot.steps.learn import learn
from annot.values import Item
from tests.kinds import planted
from tests.kinds.conftest import tiny  # noqa: F401

TEXTS = ["今天天气", "朋友电影音乐学校周末公园", "", "咖啡" * 400]


@pytest.fixture
def settings(tiny, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("ANNOT_EMBEDDINGS", str(tmp_path / "cache"))
    return AidSettings(encoder=tiny["bert"])


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches the encoder."""
    seen, real = [], transformer.Transformer.encode

    def encode(self, texts):
        seen.extend(texts)
        return real(self, texts)

    monkeypatch.setattr(transformer.Transformer, "encode", encode)
    return seen


def entries(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_text_is_encoded_once_and_never_stored(settings, encoded, tmp_path):
    first = embeddings.embed(TEXTS + TEXTS, settings.encoder, "auto")
    assert (embeddings.embed(TEXTS, settings.encoder, "auto") == first[:4]).all() and len(
        encoded
    ) == 4
    assert not any("今天".encode() in path.read_bytes() for path in entries(tmp_path))
    embeddings.forget(TEXTS[:3])
    assert len(entries(tmp_path)) == 1


def test_damaged_entries_are_made_again(settings, encoded, tmp_path):
    first = embeddings.embed(TEXTS, settings.encoder, "auto")
    for path, cut in zip(entries(tmp_path), (0, 3, 10), strict=False):
        path.write_bytes(path.read_bytes()[:cut])
    assert embeddings.embed(TEXTS, settings.encoder, "auto") == pytest.approx(first, abs=0.02)
    assert len(encoded) == 7


def test_a_cache_that_cannot_be_written_costs_only_time(settings, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert np.isfinite(embeddings.embed(TEXTS, settings.encoder, "auto")).all()


@pytest.mark.parametrize("precision", ["fp32", "bf16", "auto"])
@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_an_embedding_does_not_depend_on_its_batch(tiny, family, precision):  # noqa: F811
    encoder = transformer.Transformer(tiny[family], precision)
    [(rows, together)] = encoder.encode(TEXTS[:3])
    alone = [next(encoder.encode([TEXTS[row]]))[1][0] for row in rows]
    assert together == pytest.approx(np.array(alone), abs=0.05)


@pytest.mark.parametrize("name", AidSettings().encoders)
def test_the_real_encoders_keep_their_meaning_at_the_fastest_precision(name):
    texts = [
        "你真是个垃圾",
        "今天天气很好",
        "这家店的奶茶太甜了",
        "别再发这种东西了",
        "球赛几点开始",
    ]
    try:
        encoders = (transformer.Transformer(name, p) for p in ("fp32", "auto"))
        exact, fast = (next(encoder.encode(texts))[1].astype(float) for encoder in encoders)
    except AnnotError:
        pytest.skip("the encoder cannot be downloaded here")
    exact, fast = exact - exact.mean(axis=0), fast - exact.mean(axis=0)
    cosines = (exact * fast).sum(1) / np.linalg.norm(exact, axis=1) / np.linalg.norm(fast, axis=1)
    assert cosines.min() > 0.95


def test_retraining_encodes_nothing_again_and_the_student_follows(ws, settings, encoded, tmp_path):
    with ws.editing_settings() as document:
        document["aid"].update(kind="encoder", encoder=settings.encoder)
    rows = planted.comments(400)
    import_files(ws, [planted.write(tmp_path / "pool.csv", rows, "train")], labels=False)
    learn(ws)
    before = len(encoded)
    import_files(ws, [planted.write(tmp_path / "some.csv", rows[:100], "train")])
    assert learn(ws).score.macro_f1 > 0.9 and len(encoded) == before
    items = [Item(text) for text, _ in planted.comments(100, 1)]
    student = scoring.scorer(ws, student=True).scores(items)
    assert len(encoded) == before
    teacher = scoring.scorer(ws).scores(items)
    assert np.corrcoef(student.p_toxic, teacher.p_toxic)[0, 1] > 0.9
    toxic = teacher.p_toxic > 0.5
    types = [scores.dimensions["type"][toxic].argmax(1) for scores in (student, teacher)]
    assert np.mean(types[0] == types[1]) > 0.9


def test_a_second_encoder_adds_its_view_and_only_the_default_brings_one(
    content,
    settings,
    tiny,  # noqa: F811
    tmp_path,
):
    assert len(AidSettings().encoders) == 2 and settings.encoders == [tiny["bert"]]
    assert AidSettings(second_encoder="none").encoders == AidSettings().encoders[:1]
    both = AidSettings(encoder=tiny["bert"], second_encoder=tiny["roberta"])
    examples = planted.examples(content, planted.comments(100))
    one, two = (EncoderModel.fit(examples, chosen)[0] for chosen in (settings, both))
    expected = two.predict(examples.batch).p_toxic
    assert one.predict(examples.batch).p_toxic != pytest.approx(expected, abs=0.005)
    two.save(tmp_path)
    loaded = EncoderModel.load(tmp_path, both).predict(examples.batch).p_toxic
    assert loaded == pytest.approx(expected, abs=0.005)
    embeddings.forget(examples.batch.texts)
    assert entries(tmp_path) == []


def test_an_encoder_that_cannot_be_had_names_the_way_out(ws, cli, tmp_path):
    with ws.editing_settings() as document:
        document["aid"].update(kind="encoder", encoder=str(tmp_path / "no" / "such"))
    assert "--aid linear" in cli.error(ws, "model", "train")
    assert Registry(ws.path).names() == []
    assert cli.json(ws, "model", "train", "--aid", "linear")["version"] == "v1"
