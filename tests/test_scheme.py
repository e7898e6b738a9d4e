import csv
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annot.errors import AnnotError
from annot.scheme.labels import DIMENSIONS, Label
from annot.scheme.rules import Malformed, error_in, findings, read_codes
from annot.workspace import Content, Workspace

SHIPPED = Content()


def test_the_table_gives_58_high_26_medium_and_24_low(content):
    grades = Counter(content.grade(label).grade for label in content.scheme.combinations())
    assert grades == {"high": 58, "medium": 26, "low": 24}


def test_every_combination_has_its_published_grade(content, shared):
    with (shared / "grades.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 108
    for row in rows:
        grading = content.grade(Label(True, *(row[name] for name in DIMENSIONS)), "xiaohongshu")
        assert (grading.base_grade, grading.grade) == (row["grade"], row["xiaohongshu"])


@given(st.sampled_from(SHIPPED.scheme.combinations()), st.sampled_from(list(SHIPPED.pipelines)))
def test_no_platform_moves_a_label_into_or_out_of_high(label, platform):
    grading = SHIPPED.grade(label, platform)
    assert (grading.grade == "high") == (grading.base_grade == "high")
    assert grading.grade != "non_toxic"


@pytest.mark.parametrize(
    ("arguments", "grade"),
    [
        (["A2", "B1", "C2", "D1"], "low"),
        (["d1,c2", "b1", "a2", "--platform", "小红书"], "medium"),
        (["A2", "B2", "C1", "D2", "--platform", "B站", "--text", "又在提纯了"], "low"),
        (["A2", "B2", "C1", "D2", "--platform", "B站", "--text", "又在骂人了"], "medium"),
        (["A2", "B2", "C1", "D2", "--platform", "weibo", "--text", "又在提纯了"], "medium"),
        (["clean"], "non_toxic"),
    ],
)
def test_the_grade_command_needs_no_workspace(cli, arguments, grade):
    assert cli.json(None, "grade", *arguments)["grade"] == grade


def test_the_grade_command_names_what_is_wrong(cli):
    assert "no intent" in cli.error(None, "grade", "A2", "B1", "C2")
    assert "'A9' is no code" in cli.error(None, "grade", "A9", "B1", "C2", "D1")
    assert "no platform 'myspace'" in cli.error(None, "grade", "clean", "--platform", "myspace")


@pytest.mark.parametrize(
    ("codes", "reason"),
    [
        ([], "请选“无毒”"),
        (["unsure"], "请选“无毒”"),
        (["clean", "A1"], "不能和四个维度"),
        (["A1", "B1", "C1"], "“意图”还没有选"),
        (["A1", "A2", "B1", "C1", "D1"], "“类型”只能选一项"),
        (["A1", "B1", "C1", "D9"], "没有这个标签：D9"),
        (["toxic"], "没有这个标签"),
    ],
)
def test_a_malformed_answer_has_its_reason_in_chinese(scheme, codes, reason):
    reading = read_codes(scheme, codes)
    assert isinstance(reading, Malformed)
    assert reason in reading.zh


def test_a_label_from_a_file_may_say_only_toxic(scheme):
    assert error_in(scheme, Label(True), partial=True) is None
    assert error_in(scheme, Label(True)) is not None
    assert error_in(scheme, Label(False, "A1"), partial=True) is not None
    assert error_in(scheme, Label(True, "B1", "A1", "C1", "D1")) == "B1 is no type"


def test_concepts_and_hits_are_checked_against_the_label(scheme):
    def found(*codes, hits=()):
        return [(f.rule, f.severity) for f in findings(scheme, read_codes(scheme, codes), hits)]

    assert found("A2", "B2", "C2", "D3", "systemic_discrimination") == []
    assert found("A1", "B2", "C2", "D2", "friendly_irony") == [("friendly_irony", "violation")]
    assert found("A1", "B2", "C1", "D2", "toxic_irony") == [("toxic_irony", "warning")]
    assert found("clean", hits={"slur"}) == [("clean+slur", "warning")]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("pipelines/xiaohongshu.toml", '"A2", "B1"', '"A3", "B1"', "is high, and no platform"),
        ("pipelines/xiaohongshu.toml", 'to = "medium"', 'to = "high"', "calibration.0.to"),
        ("pipelines/weibo.toml", "severity", "severty", "severty: no such setting"),
        ("guides/scheme.toml", 'key = "2"', 'key = "1"', "the key '1' is used 2 times"),
        ("guides/scheme.toml", '"A1 B2 C2 D3"', '"A1 B2 C9 D3"', "unknown code: C9"),
        ("guides/scheme.toml", "A4 B2 C1 D1", "A4 B1 C1 D1", "non-toxic"),
        ("guides/scheme.toml", 'hit = "slur"', 'hit = "slurs"', "unusual.1.hit"),
        ("guides/scheme.toml", "[grading]", "[grading", "not valid TOML"),
    ],
)
def test_a_faulty_edit_is_refused_on_load(ws, file, old, new, message):
    path = ws.path / file
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(AnnotError, match=message):
        Workspace(ws.path).platform("xhs")
