import gzip
import json

import pytest
from openpyxl import Workbook

from annot.errors import AnnotError
from annot.prefilter import tables
from annot.prefilter.lexicons import Term, load_lexicons
from annot.prefilter.matcher import Matcher

FILES = {
    "lines.txt": "废物\n\n# a remark\n 垃圾 \n废物\n666",
    "commas.txt": "废物,\r\n垃圾,\r\n666,\r\n",
    "counted.dic": "废物\t3\n垃圾\t5\n666\t1\n",
    "bare.csv": "废物\n垃圾\n666\n",
    "wide.csv": '废物,insult\n"垃圾",insult,common\n666,\n',
    "headed.csv": "id;Word;type\n1;废物;a\n2;垃圾;b\n3;666;c\n",
    "titled.csv": "我们的词表,\n敏感词,等级\n废物,1\n垃圾,2\n,\n666,3\n",
    "keys.json": json.dumps({"废物": [1, 2], "垃圾": [3], "666": []}),
    "list.json": '["废物", "垃圾", 666]',
    "rows.json": '[{"word": "废物"}, {"word": "垃圾"}, {"word": "666"}]',
    "named.json": '{"updated": "2024", "words": ["废物", "垃圾", "666"]}',
    "kinds.json": '{"insults": ["废物", "垃圾"], "slang": ["666"]}',
    "lines.jsonl": '"废物"\n{"term": "垃圾"}\n"666"\n',
}


def texts(path):
    return [term.text for term in load_lexicons([path])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_a_list_of_terms_loads_however_it_was_saved(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(FILES[name].encode(encoding))
    assert texts(tmp_path / name) == ["废物", "垃圾", "666"]


@pytest.mark.parametrize("header", [[], ["关键词"]])
def test_a_workbook_loads_with_or_without_a_header(tmp_path, header):
    book = Workbook()
    for cell in [*header, "废物", "垃圾", 666]:
        book.active.append([cell])
    book.save(tmp_path / "terms.xlsx")
    assert texts(tmp_path / "terms.xlsx") == ["废物", "垃圾", "666"]


def test_each_file_in_a_folder_is_a_lexicon(tmp_path):
    (tmp_path / "ours.csv").write_text(
        "term,kind,match,note\n提纯,Jargon,exact,饭圈用语\n", "utf-8"
    )
    (tmp_path / "theirs.txt.gz").write_bytes(gzip.compress("废物".encode()))
    (tmp_path / "README.txt").write_text("About these lists")
    assert load_lexicons([tmp_path]) == [
        Term("提纯", "ours", "jargon", "exact", "饭圈用语"),
        Term("废物", "theirs"),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("废物,insullt,,", "row 3: There is no kind 'insullt'"),
        ("废物,insult,fuzzy,", "row 3: There is no match 'fuzzy'"),
        ("(废物,insult,regex,", "row 3: .* not a regular expression"),
        ("废" * 1001 + ",insult,,", "row 3: .* limit of 1,000"),
        ("废{1,2}物,insult,regex,备注", "row 3 has more cells than the header"),
        ('"废物,insult,,', "quotation marks"),
    ],
    ids=["kind", "match", "regex", "length", "comma", "quote"],
)
def test_a_faulty_row_is_named(tmp_path, row, message):
    (tmp_path / "a.csv").write_text(f"term,kind,match,note\n垃圾,insult,,\n{row}\n", "utf-8")
    with pytest.raises(AnnotError, match=message):
        load_lexicons([tmp_path / "a.csv"])


def test_broken_json_and_a_missing_file_are_named(tmp_path):
    (tmp_path / "a.json").write_text('["废物"', "utf-8")
    with pytest.raises(AnnotError, match="not a JSON lexicon"):
        load_lexicons([tmp_path / "a.json"])
    with pytest.raises(AnnotError, match="does not exist"):
        load_lexicons([tmp_path / "b.txt"])


def test_every_shipped_term_finds_itself(content):
    for platform in content.pipelines:
        terms = load_lexicons(content.lexicon_paths(platform))
        wanted = [t.text for t in terms if t.kind != "harmless" and t.match != "regex"]
        hits = Matcher(terms).find(wanted)
        assert [
            w for w, its in zip(wanted, hits, strict=True) if w not in {h.term for h in its}
        ] == []


def test_a_published_folder_of_json_keys_loads(shared):
    terms = load_lexicons([shared / "data" / "toxicn" / "lexicon"])
    assert len({term.text for term in terms if len(term.text) > 1}) == 508


def test_a_damaged_cache_of_tables_is_built_again(tmp_path, monkeypatch):
    load, good = tables._load.__wrapped__, tables.tables()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("annot.prefilter.sources.derive_tables", lambda: good)
    folder = tables._cache_folder()
    folder.mkdir(parents=True)
    (folder / "fold.npy").write_bytes(b"\x93NUMPY")
    assert (load().lookalikes == good.lookalikes).all()
    assert (folder / "fold.npy").stat().st_size > good.fold.nbytes
    assert (load().bonds == good.bonds).all()


def test_a_lexicon_pasted_from_elsewhere_reads_like_a_clean_one(tmp_path):
    path = tmp_path / "a.csv"
    pasted = "```csv\nterm,kind,match,note\n怂货,ｃｕｒｓｅ,Exact.,<b>胆小</b>\0\n```\n"
    path.write_text(pasted, "utf-8")
    assert load_lexicons([path]) == [Term("怂货", "a", "curse", "exact", "胆小")]


def test_an_empty_lexicon_has_no_terms_and_logs_nothing(tmp_path, caplog):
    (tmp_path / "a.txt").touch()
    assert load_lexicons([tmp_path / "a.txt"]) == []
    assert not caplog.records
