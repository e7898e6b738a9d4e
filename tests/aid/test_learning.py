import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from annot.aid.heads import Heads
from annot.aid.kinds import model_class
from annot.aid.registry import Registry
from annot.errors import AnnotError
from annot.jobs.importing import import_files
from annot.settings.aid import AidSettings
from annot.steps import scoring
from annot.steps.examples import as_batch, gather
from annot.steps.learn import learn
from annot.store.labels import label_row, labelled, save_labels
from annot.values import Item
from tests.kinds import planted


def teach(ws, rows, split="train"):
    path = ws.path.parent / f"{split}-{len(rows)}.csv"
    import_files(ws, [planted.write(path, rows, split)])


def by_word(count, seed=0, word="咖啡"):
    """Toxic exactly when it holds a word that neither the seeds nor a lexicon knows as such."""
    texts = [text for text, _ in planted.comments(count, seed, share=0)]
    return [(text, "傻逼" if word in text else None) for text in texts]


def accuracy(ws, rows):
    found = scoring.predict(ws, [Item(text) for text, _ in rows])
    return np.mean([p.label.toxic == bool(word) for p, (_, word) in zip(found, rows, strict=True)])


def overrule(ws, count):
    """People contradict the first imported labels."""
    with ws.db.begin() as db:
        rows = labelled(db, ["imported"])[:count]
        flipped = [type(row.label)(not row.label.toxic) for row in rows]
        pairs = zip(rows, flipped, strict=True)
        save_labels(db, [label_row(row.item.id, "human", label, None) for row, label in pairs])
    return {row.item.id for row in rows}


def test_with_no_labels_the_seed_set_gives_a_voter(ws):
    insult, praise = scoring.predict(ws, [Item("你这个傻逼，滚"), Item("谢谢分享，真好看")])
    assert insult.label.toxic and insult.label.complete and not praise.label.toxic
    assert [sum(codes.values()) for codes in praise.dimensions.values()] == pytest.approx([1] * 4)
    learned = learn(ws)
    assert (learned.version, learned.labels, learned.score) == ("v1", 0, None)
    assert "no score yet" in learned.sentence


def test_labels_outweigh_the_seed_set_and_teach_the_dimensions(ws):
    teach(ws, planted.comments(150) + by_word(150))
    assert learn(ws).score.macro_f1 > 0.7
    [found] = scoring.predict(ws, [Item("邻居贱人火车小说")])
    assert found.label.codes == planted.PLANTED["贱人"]


def test_nothing_new_means_no_training_and_no_heavy_import(ws):
    teach(ws, by_word(40))
    assert learn(ws).trained
    script = (
        "import sys; from annot.steps.learn import learn; from annot.workspace import Workspace;"
        "print(learn(Workspace(sys.argv[1])).trained, {'numpy', 'torch'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, ws.path], capture_output=True, text=True)
    assert done.stdout == "False set()\n"
    overrule(ws, 1)
    assert learn(ws).version == "v2"


def test_dev_and_test_labels_never_reach_training(ws):
    teach(ws, by_word(60, 1), "dev")
    teach(ws, by_word(60, 2), "test")
    data = gather(ws)
    assert data.examples.seed.all() and not data.examples.unlabelled
    learned = learn(ws)
    assert learned.labels == 0 and learned.method == f"on {len(data.dev)} dev labels"


def test_labels_of_one_class_train_a_model_without_a_score(ws):
    teach(ws, planted.comments(40, share=0))
    learned = learn(ws)
    assert learned.score is None and "(0 toxic)" in learned.method
    assert accuracy(ws, planted.comments(20, 1, share=0)) == 1


def test_a_few_labels_of_one_class_do_not_overturn_the_seed_set(ws):
    teach(ws, planted.comments(5, share=0))
    [found] = scoring.predict(ws, [Item("你真垃圾，滚出去，脑残")])
    assert found.label.toxic


def test_a_worse_model_is_held_back_until_the_lead_chooses_it(ws, cli):
    teach(ws, by_word(150))
    teach(ws, by_word(150, 1), "dev")
    learn(ws)
    texts = [text for text, _ in by_word(300, 2)]
    teach(ws, [(text, "傻逼" if "咖啡" not in text else None) for text in texts])
    # The new labels contradict the old ones and the dev set alike.
    learned = learn(ws)
    assert not learned.promoted and "worse than v1" in learned.sentence
    assert scoring.current_version(ws) == "v1" and not learn(ws).trained
    assert cli.json(ws, "model", "use", "2")["current"] == "v2" == scoring.current_version(ws)


def test_a_rollback_stands_until_a_model_is_clearly_better(ws, cli):
    teach(ws, by_word(60))
    learn(ws)
    teach(ws, [("今天天气", None), ("周末公园照片", None)])
    assert learn(ws).promoted
    cli.text(ws, "model", "use", "v1")
    assert not learn(ws).trained and scoring.current_version(ws) == "v1"
    teach(ws, [("火车小说城市", None)])
    assert "you chose v1" in learn(ws).reason and scoring.current_version(ws) == "v1"
    teach(ws, by_word(300, 3))
    assert learn(ws).promoted and cli.json(ws, "model", "list")["current"] == "v4"
    assert "v4 is in use" in cli.text(ws, "model", "list")
    assert "no model v9" in cli.error(ws, "model", "use", "v9")


def test_the_lead_hears_when_more_labels_have_stopped_helping(ws):
    registry = Registry(ws.path)
    for seed, count in enumerate((260, 330)):
        assert registry.levelled_off() is None
        teach(ws, planted.comments(count, seed))
        learn(ws)
    assert "stopped helping" in registry.levelled_off()


def test_fine_tuning_is_suggested_once_the_default_model_has_enough_labels(ws):
    few = replace(learn(ws), kind="encoder", labels=4999)
    many = replace(few, labels=5000)
    said = ["encoder,bert" in one.sentence for one in (few, many, replace(many, kind="bert"))]
    assert said == [False, True, False]


def test_wrong_human_labels_are_the_suspects(ws):
    teach(ws, planted.comments(150))
    wrong = overrule(ws, 4)
    learn(ws)
    assert set(scoring.suspects(ws, "general", 10)) == wrong
    assert scoring.suspects(ws, "weibo", 10) == []


def test_labels_past_the_limit_still_teach(content):
    rows = [
        (text + "茶" * (at % 2), "傻逼" * (at % 2) or None)
        for at, (text, _) in enumerate(by_word(400))
    ]
    examples = planted.examples(content, planted.comments(100) + rows)
    model, held_out = model_class("linear").fit(examples, AidSettings(max_labels=100))
    with_tea, without = model.predict(planted.batch(content, ["公园周末茶", "公园周末"])).p_toxic
    assert with_tea > without + 0.2
    assert np.isnan(held_out).tolist() == [False] * 100 + [True] * 400


def test_votes_teach_as_soft_labels(content):
    rows = by_word(200)
    examples = planted.examples(content, rows)
    items = [replace(item, id=at + 1) for at, item in enumerate(examples.batch.items)]
    voted = replace(
        examples,
        batch=replace(examples.batch, items=items),
        toxic=0.1 + 0.8 * examples.toxic,
        own=np.zeros(200, bool),
    )
    model, _ = model_class("linear").fit(voted, AidSettings())
    coffee, other = model.predict(planted.batch(content, ["公园咖啡照片", "公园照片"])).p_toxic
    assert coffee > 0.5 > other


def test_a_failed_training_leaves_the_last_version_in_use(ws, monkeypatch):
    learn(ws)
    teach(ws, by_word(100))
    with monkeypatch.context() as patch:
        patch.setattr(Heads, "save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            learn(ws)
    assert Registry(ws.path).names() == ["v1"]
    assert learn(ws).version == "v2" and accuracy(ws, by_word(50, 1)) > 0.85


def test_a_damaged_model_says_what_to_do(ws):
    learn(ws)
    (ws.path / "models" / "v1" / "model" / "heads.safetensors").write_bytes(b"half")
    with pytest.raises(AnnotError, match="v1 is damaged"):
        scoring.predict(ws, [Item("你好")])


def test_a_judge_travels_to_another_process_and_takes_any_text(ws):
    items = [Item(text, "weibo", thread=text) for text in ("", " ", "\ud800", "\0", "傻逼" * 9000)]
    scorer = scoring.scorer(ws, student=True)
    found = scorer.predict(items)
    copied = pickle.loads(pickle.dumps(scorer.judge)).scores(as_batch(ws, items))
    assert copied.p_toxic.tolist() == [prediction.p_toxic for prediction in found]
    assert found[-1].label.toxic and scorer.predict([]) == []


def test_an_unknown_kind_is_refused_and_not_saved(ws, cli):
    assert "Choose from" in cli.error(ws, "model", "train", "--aid", "liner")
    assert cli.json(ws, "model", "train")["kind"] == "linear"
