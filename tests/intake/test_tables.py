import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annot.errors import AnnotError
from annot.intake import streams
from annot.intake.tables import files_in, read_table
from annot.intake.writing import check_output, write_table

LONG_ID = "7391234567890123456789"
ROWS = [
    {"id": LONG_ID, "text": '你说"呵呵", 是吧;\n第二行'},
    {"id": "007", "text": "NA"},
    {"id": "3", "text": "=1+1"},
    {"id": "4", "text": "666"},
    {"id": "5", "text": "null 😅"},
]


def as_csv(rows=ROWS, **options):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), **{"lineterminator": "\n"} | options)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def read(path, data=None, **options):
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    chunks = read_table(path, ("id", "text"), **options)
    return [row for chunk in chunks for row in chunk.table.to_pylist()]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "plain.csv": as_csv(),
    "bom.CSV": as_csv().encode("utf-8-sig"),
    "gb.csv": as_csv().replace("\n", "\r\n").encode("gb18030"),
    "utf16.txt": as_csv(delimiter="\t").encode("utf-16"),
    "mac.csv": as_csv().replace("\n", "\r").rstrip(),
    "semicolons.csv": "sep=;\n" + as_csv(delimiter=";"),
    "quoted.tsv": as_csv(delimiter="\t", quoting=csv.QUOTE_ALL),
    "title.csv": "七月评论, 导出\n\n" + as_csv(),
    "gaps.csv": as_csv().replace("\n3,", "\n\n  \n,\n3,") + ",,\n\n",
    "trailing.csv": as_csv(lineterminator=",\n").replace("是吧;,\n", "是吧;\n"),
    "joined.csv": as_csv(ROWS[:2]) + "\ufeff" + as_csv(ROWS[2:]),
    "fenced.csv": f"```csv\n{as_csv()}```\n",
    "packed.csv.gz": gzip.compress(as_csv().encode("gb18030")),
    "lines.jsonl": JSONL.replace(f'"{LONG_ID}"', LONG_ID) + "\n \n",
    "lines.json": JSONL.encode("utf-16"),
    "array.json": json.dumps(ROWS, indent=2),
    "array.jsonl.gz": gzip.compress(json.dumps(ROWS).encode()),
    "envelope.json": json.dumps({"data": {"comments": ROWS}}),
    "lists.json": json.dumps(pa.Table.from_pylist(ROWS).to_pydict()),
    "pandas.json": pa.Table.from_pylist(ROWS).to_pandas().to_json(),
    "remarks.jsonl": JSONL.replace("}\n", ', "Comments": [], "data": [{"a": 1}]}\n'),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    assert read(tmp_path / name, SAVED[name]) == ROWS


@pytest.mark.parametrize("name", ["csv", "tsv.gz", "jsonl", "json", "parquet", "xlsx"])
def test_what_is_written_reads_back_the_same(tmp_path, name):
    texts = [
        "@小明 看",
        "'=1",
        "-1",
        "+1",
        "<r>a</r>",
        "_x000D_",
        "{=A1}",
        "http://a.cn",
        "\x1b[0m",
    ]
    rows = ROWS + [{"id": "6", "text": text} for text in texts]
    table, path = pa.Table.from_pylist(rows), tmp_path / f"out.{name}"
    assert write_table(path, table.schema, [table[:2], table[:0], table[2:]]) == len(rows)
    assert read(path) == rows


def test_written_text_is_no_formula_to_a_spreadsheet(tmp_path):
    table = pa.table({"text": ["=1+1", "@a", "好;=1+1"], "id": [10**17 + 1, -2, None]})
    for name in ("out.csv", "out.xlsx"):
        write_table(tmp_path / name, table.schema, [table])
    expected = "\ufefftext,id\n'=1+1,100000000000000001\n'@a,-2\n\"好;=1+1\",\n"
    assert (tmp_path / "out.csv").read_text("utf-8") == expected
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [(c.value, c.data_type) for c in cells] == [("=1+1", "s"), ("100000000000000001", "s")]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path, table = tmp_path / "out.xlsx", pa.table({"text": ["长" * 40_000]})
    path.write_text("old")
    with pytest.raises(AnnotError, match="32,767 characters"):
        write_table(path, table.schema, [table])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(AnnotError, match="1,048,575 rows"):
        check_output(path, 2_000_000)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text('a好", \n', max_size=6), min_size=1, max_size=30), st.booleans())
def test_rows_come_through_whole_wherever_blocks_end(tmp_path_factory, texts, as_json):
    rows = [{"id": str(i), "text": text} for i, text in enumerate(["x"] * 40 + texts * 3)]
    path = tmp_path_factory.getbasetemp() / ("blocks.json" if as_json else "blocks.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "_SAMPLE", 64)
        assert read(path, json.dumps(rows, indent=1) if as_json else as_csv(rows)) == rows


def test_a_large_gb18030_file_is_told_from_its_first_megabyte(tmp_path):
    rows = [{"id": str(i), "text": "评论😅" * 9} for i in range(16_000)]
    assert read(tmp_path / "a.csv", as_csv(rows).encode("gb18030")) == rows


def test_an_unquoted_comment_may_begin_with_a_quotation_mark(tmp_path):
    rows = read(tmp_path / "a.tsv", 'id\ttext\n1\t"专家"又来了\n2\t"没有关\n3\t好\n')
    assert [row["text"] for row in rows] == ['"专家"又来了', '"没有关', "好"]


def test_a_single_column_keeps_its_commas_and_empty_cells(tmp_path):
    rows = read(tmp_path / "a.csv", 'text\n好,真好\n""\n\n"a,b"\n')
    assert [row["text"] for row in rows] == ["好,真好", "", "a,b"]


@pytest.mark.parametrize("header", ["", "TEXT\n"])
def test_plain_text_is_a_comment_per_line(tmp_path, header):
    rows = read(tmp_path / "a.txt", header + '"好",啊\n\nid\n\n\n')
    assert [row["text"] for row in rows] == ['"好",啊', "", "id"]


def test_a_workbook_gives_typed_cells_as_text(tmp_path):
    rows = [["标题"], [], [None, "id", "text"], [None, 5092386945661901, 666], [None, 2.0, "=1+1"]]
    path = workbook(tmp_path / "a.xlsx", 评论=rows, 其他=[["text"], ["别的"]])
    found = [(row["id"], row["text"]) for row in read(path, sheet="评论")]
    assert found == [("5092386945661901", "666"), ("2", "=1+1")]
    with pytest.raises(AnnotError, match=r"no sheet 'x', only .*评论, 其他"):
        read(path, sheet="x")


def test_a_formula_over_other_cells_gives_its_result(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "text"])
        sheet.write_row(1, 0, ["1", "好"])
        sheet.write_formula(2, 1, "=TRIM(B2)", value="好")
    assert [row["text"] for row in read(tmp_path / "a.xlsx")] == ["好", "好"]


def test_a_long_number_in_a_workbook_keeps_every_digit(tmp_path):
    written = workbook(tmp_path / "a.xlsx", 评论=[["id", "text"], [12345, "#N/A"]])
    assert read(written) == [{"id": "12345", "text": "#N/A"}]
    with zipfile.ZipFile(written) as short, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as long:
        for name in short.namelist():
            long.writestr(name, short.read(name).replace(b">12345<", b">7391234567890123457<"))
    assert read(tmp_path / "b.xlsx") == [{"id": "7391234567890123457", "text": "#N/A"}]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    path = workbook(tmp_path / "a.xlsx", 旧=[["text"], ["旧的"]], 新=[["text"], ["新的"]])
    book = openpyxl.load_workbook(path)
    book["旧"].sheet_state = "hidden"
    book.save(path)
    assert read(path) + read(path, sheet="旧") == [{"text": "新的"}, {"text": "旧的"}]


def test_parquet_columns_of_any_type_become_text(tmp_path):
    table = pa.table({"id": [2**62 + 1], "n": [3.0], "user": [{"id": 1}], "l": [[1]], "x": [None]})
    pq.write_table(table, tmp_path / "a.parquet")
    packed = gzip.compress((tmp_path / "a.parquet").read_bytes())
    expected = {"id": str(2**62 + 1), "n": "3", "user.id": "1", "l": "[1]", "x": ""}
    assert read(tmp_path / "a.parquet.gz", packed) == [expected]


def test_half_an_emoji_in_json_is_replaced(tmp_path):
    assert read(tmp_path / "a.jsonl", '{"text": "好\\ud83d"}') == [{"text": "好\ufffd"}]


def test_a_broken_line_takes_no_other_with_it(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"text": "a"}\n{"text": "cut\n{"text": "b"}\n{"text":\n{"text": "c"}\n{"te')
    [chunk] = read_table(path, lenient=True)
    assert (chunk.column("text"), list(chunk.faults)) == (["a", "b", "c"], [2, 4, 6])


def bomb():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(70_000_000))
    return out.getvalue()


REFUSED = {
    "empty.csv": (lambda: "", "is empty"),
    "blank.json": (lambda: "\n", "is empty"),
    "ragged.csv": (lambda: "id,text\n1,好\n2,a,b\n", "row 3: more cells than the header"),
    "quote.csv": (lambda: 'id,text\n1,"a,b\n2,c\n', "line 2: a quotation mark is not closed"),
    "broken.json": (lambda: '[\n{"text": "a"},\n{"text" "b"}\n]', "line 3, is not valid JSON"),
    "arrays.json": (lambda: '[["id", "text"], ["1", "a"]]', "holds arrays"),
    "python.jsonl": (lambda: "{'text': 'a'}\n", "line 1, is not valid JSON"),
    "cut.json": (lambda: '[{"text": "a"},', "stops in the middle"),
    "deep.json": (lambda: '{"a":' * 40 + "1" + "}" * 40, "32 levels deep"),
    "deeper.jsonl": (lambda: '{"a":' * 100_000, "32 levels deep"),
    "cell.csv": (lambda: "id,text\n1," + "a" * 1_100_000, "limit of 1,000,000 characters"),
    "line.csv.gz": (lambda: gzip.compress(b"a" * 35_000_000, 1), "a line past the limit"),
    "bomb.jsonl.gz": (lambda: gzip.compress(b"{" + bytes(10**6)) * 200, "past the limit"),
    "bomb.xlsx": (bomb, "500 times its size"),
    "cut.csv.gz": (lambda: gzip.compress(as_csv().encode())[:-12], "damaged gzip"),
    "bytes.csv": (lambda: b"text\n\xff\xff\x80 \n", "--encoding"),
    "zip.xlsx": (lambda: b"PK\x03\x04 and no more", "damaged"),
    "cut.parquet": (lambda: b"PAR1 and no more", "damaged Parquet"),
    "old.xls": (lambda: b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
    "notes.pdf": (lambda: "%PDF", "cannot read"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_input_is_refused_with_its_cause(tmp_path, name):
    make, cause = REFUSED[name]
    with pytest.raises(AnnotError, match=cause):
        read(tmp_path / name, make())


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("big5", "你這個白痴"),
        ("cp950", "真是夠了，恒心"),
        ("big5hkscs", "你哋講嘅嘢"),
        ("gbk", "你這個白痴"),
        ("gb18030", "你这个白痴😅"),
        ("gb18030", "群里的人\ue412"),
    ],
)
def test_big5_and_gb18030_are_told_apart(tmp_path, encoding, text):
    assert read(tmp_path / "a.csv", f"text\n{text}\n".encode(encoding)) == [{"text": text}]


def test_an_emoji_may_come_after_the_part_that_shows_the_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_SAMPLE", 64)
    rows = [{"id": "1", "text": "评论"}] * 20 + ROWS
    assert read(tmp_path / "a.csv", as_csv(rows).encode("gb18030")) == rows


def test_another_encoding_can_be_named(tmp_path):
    data = "text\nコメント\n".encode("shift_jis")
    assert read(tmp_path / "a.csv", data, encoding="shift_jis") == [{"text": "コメント"}]
    with pytest.raises(AnnotError, match="no encoding 'hex'"):
        read(tmp_path / "a.csv", encoding="hex")


def test_a_folder_stands_for_the_tables_in_it(tmp_path):
    (tmp_path / ".old").mkdir()
    for name in ("b.csv", "a.jsonl.gz", "~$b.xlsx", ".old/b.csv", "LICENSE", "cover.png"):
        (tmp_path / name).touch()
    assert [file.name for file in files_in([tmp_path])] == ["a.jsonl.gz", "b.csv"]
