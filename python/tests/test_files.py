"""Reading and writing each format, and bad records."""

import csv
import dataclasses
import datetime
import decimal
import gzip
import json
import math
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy
import pytest

import thresh
from thresh._graph import Source, call

SMALL_SPLITS = ["--split-size=4KiB"]


def written(folder):
    return "".join(part.read_bytes().decode() for part in sorted(Path(folder).glob("part-*")))


def rejected(folder):
    return [json.loads(line) for line in Path(folder, "_rejected.jsonl").read_text().splitlines()]


def test_lines_as_people_save_them():
    files = {
        "a.txt": b"\xef\xbb\xbfcaf\xc3\xa9\r\n\r\nb",
        "b.txt": "café\n\nb\n".encode("utf-16"),
        "c.gz": gzip.compress("café\n\nb\n".encode()),
    }
    for name, contents in files.items():
        Path(name).write_bytes(contents)
    assert thresh.read_lines(*map(Path, files)).collect() == ["café", "", "b"] * 3


@pytest.mark.parametrize(
    ("encoding", "text"), [("latin-1", "é"), ("cp1251", "я"), ("utf_16_be", "é"), ("sjis", "鯨"), ("EUC-KR", "고래"), ("utf8", "é")]
)
def test_each_source_has_its_own_encoding(encoding, text):
    Path("old.txt").write_text(f"{text}\n" * 5000, encoding=encoding)
    Path("new.txt").write_text("ü\n", encoding="utf-8")
    lines = thresh.read_lines("old.txt", encoding=encoding).union(thresh.read_lines("new.txt"))
    assert lines.collect(flags=SMALL_SPLITS) == [text] * 5000 + ["ü"]


def test_json_is_read_by_the_standard_parser():
    Path("in.jsonl").write_text(' {"a": NaN, "b": 123456789012345678901234567890} \r\n\n[1.5]\n"text"\n')
    assert repr(thresh.read_json("in.jsonl").collect()) == repr([{"a": math.nan, "b": 123456789012345678901234567890}, [1.5], "text"])
    assert thresh.read_json("in.jsonl", loads=lambda line: json.loads(line, parse_float=str)).collect()[1] == ["1.5"]


def test_what_json_lacks_is_written_as_text():
    @dataclasses.dataclass
    class Sale:
        day: object
        price: object

    records = [Sale(datetime.date(2026, 1, 2), decimal.Decimal("1.50")), numpy.arange(2), ("é", numpy.float32(0.5)), "\ud800"]
    assert thresh.from_items(records).write_json("out").records == 4
    assert written("out") == '{"day":"2026-01-02","price":"1.50"}\n[0,1]\n["é",0.5]\n"\\ud800"\n'
    with pytest.raises(thresh.JobError, match="index 0: TypeError: a set cannot be written"):
        thresh.from_items([{1}]).write_json("other")


def test_json_in_folders():
    thresh.from_items(range(5)).write_json("out", folder=lambda n: ["even", "odd"][n % 2])
    assert (written("out/even"), written("out/odd")) == ("0\n2\n4\n", "1\n3\n")
    with pytest.raises(thresh.JobError, match=r'subfolder "\.\./up"'):
        thresh.from_items([1]).write_json("other", folder=lambda n: "../up")
    assert not Path("up").exists() and not Path("other").exists()


def test_csv_is_what_the_csv_module_reads_and_writes():
    rows = [{"id": str(n), "note": ["", 'a "quote"', "two\nlines", "é,", "\r"][n % 5]} for n in range(3000)]
    with open("in.csv", "w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, ["id", "note"])
        writer.writeheader()
        writer.writerows(rows)
    data = thresh.read_csv("in.csv")
    assert data.collect(flags=SMALL_SPLITS) == rows
    data.write_csv("out", ["note", "id", "absent"], flags=["--split-size=1GiB"])
    with open("out/part-00000.csv", newline="", encoding="utf-8") as file:
        assert list(csv.DictReader(file)) == [row | {"absent": ""} for row in rows]
    with pytest.raises(thresh.JobError, match="in.csv:2: ValueError: the row has the key 'note'"):
        data.write_csv("other", ["id"], flags=["--split-size=1GiB"])


def test_each_table_has_its_own_header():
    for name, text in {"a.csv": "x,y\n1,2\n,\n", "b.tsv": "y\tx\tx\n3\t4\t5\n", "c.csv": ""}.items():
        Path(name).write_text(text)
    assert thresh.read_csv("a.csv", "b.tsv", "c.csv").collect() == [{"x": "1", "y": "2"}, {"y": "3", "x": "4", "x_2": "5"}]


def test_columns_without_names_are_numbered():
    Path("in.csv").write_text(",a,,\n0,1,2,3\n")
    assert thresh.read_csv("in.csv").collect() == [{"": "0", "a": "1", "column3": "2", "column4": "3"}]


def test_a_title_as_wide_as_the_table_draws_a_warning(capfd):
    Path("in.csv").write_text("Sales,\nx,y\n1,2\n")
    thresh.read_csv("in.csv").collect()
    assert "give skip_rows" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("contents", "advice", "arguments"),
    [
        (b"x;y\n1;\xc3\xa9\n", "delimiter=';'", {"delimiter": ";"}),
        (b"Sales\nx,y\n1,\xc3\xa9\n", "skip_rows=", {"skip_rows": 1}),
        (b"x,y\n1,\xe9\n", "in.csv:2: the row is not UTF-8; name its encoding", {"encoding": "cp1252"}),
    ],
)
def test_the_advice_for_an_odd_table_works(contents, advice, arguments):
    Path("in.csv").write_bytes(contents)
    with pytest.raises(thresh.JobError, match=advice):
        thresh.read_csv("in.csv").collect()
    assert thresh.read_csv("in.csv", **arguments).collect() == [{"x": "1", "y": "é"}]


def test_parquet_keeps_types_and_gathers_columns(engine):
    first = {
        "text": 'a "\n\bé',
        "n": -(2**63),
        "huge": 2**64,
        "x": 1,
        "yes": True,
        "raw": b"\0\xff",
        "price": decimal.Decimal("-1.50"),
        "day": datetime.date(1, 1, 1),
        "local": datetime.datetime(2026, 1, 2, 3, 4, 5, 6),
        "zoned": datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC),
        "nested": {"b": [[1], [], None], 'a"\b': [{"deep": ""}]},
    }
    rows = [first, {"nested": {"c": math.inf}, "x": math.nan, "late": None}]
    assert thresh.from_items(rows).write_parquet("out", workers=2).records == 2
    blank = dict.fromkeys([*first, "late"])
    want = [
        blank | first | {"huge": decimal.Decimal(2**64), "x": 1.0, "nested": first["nested"] | {"c": None}},
        blank | rows[1] | {"nested": {"b": None, 'a"\b': None, "c": math.inf}},
    ]
    assert repr(thresh.read_parquet("out").collect()) == repr(want)
    assert thresh.read_parquet("out", columns=["nested.c", "yes"]).collect() == [
        {"nested.c": None, "yes": True},
        {"nested.c": math.inf, "yes": None},
    ]
    assert (
        subprocess.check_output([engine, "select", "-q", "--columns=price,day", "--to=csv", "out"], text=True)
        == "price,day\n-1.50,0001-01-01\n,\n"
    )


def test_parquet_that_the_command_wrote(engine):
    Path("in.jsonl").write_text('{"lang":"en","tags":[1,"a"],"x":0.1,"at":"2026-01-02T03:04:05.123456789"}\n')
    subprocess.run(
        [engine, "select", "-q", "--to=parquet", "--types=x=float,at=timestamp_ns", "--partition-by=lang", "-o", "out", "in.jsonl"],
        check=True,
    )
    at = datetime.datetime(2026, 1, 2, 3, 4, 5, 123456)
    assert thresh.read_parquet("out").collect() == [{"tags": [1, "a"], "x": float(numpy.float32(0.1)), "at": at, "lang": "en"}]
    with pytest.raises(thresh.JobError) as raised:
        thresh.read_parquet("out").map(lambda row: row["y"]).collect()
    assert raised.value.place.endswith(".parquet, row 1")


@pytest.mark.parametrize("reducers", [1, 2])
def test_a_column_of_parquet_has_one_type(reducers):
    with pytest.raises(thresh.JobError, match=r"column .a\.b\[\]. has both int and str"):
        thresh.from_items([{"a": {"b": [1]}}, {"a": {"b": ["1"]}}]).write_parquet("out", reducers=reducers)


def test_parquet_without_rows():
    assert thresh.from_items([]).write_parquet("out").records == 0
    assert thresh.read_parquet("out").count() == 0


def test_files_of_ones_own_can_be_sought_in():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("inner", "text")
    Path("b.zip.gz").write_bytes(gzip.compress(Path("a.zip").read_bytes()))
    files = thresh.read_files("*.zip*", parse=lambda name, file: [(name, zipfile.ZipFile(file).read("inner"))])
    assert files.collect() == [("a.zip", b"text"), ("b.zip.gz", b"text")]


def test_a_checkpoint_of_version_1_is_read():
    @dataclasses.dataclass
    class Visit:
        user: str

    shutil.copytree(Path(__file__).parent / "testdata" / "checkpoint-1", "kept")
    stored = thresh.Data(Source((), call("checkpoint"), {"Format": "checkpoint"}, ("kept",), classes={"__main__.Visit": Visit}))
    assert stored.collect() == [1, "two", (3.0, None), b"four", {"five": [datetime.date(2026, 1, 5)]}, Visit("six")]


def test_bad_records_are_kept_in_input_order_with_their_places():
    def check(record):
        if record["n"] < 0:
            record.clear()
            raise thresh.BadRecord("negative")
        return record

    lines = [b'{"n": %d}' % n for n in range(30_000)]
    lines[5], lines[6], lines[7], lines[29_000] = b'{"n": -1}', b'"\xff"', b"{oops", b'{"n": 1} {"n": 2}'
    Path("a.jsonl").write_bytes(b"\n".join(lines))
    Path("b.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines)))
    data = thresh.read_json("a.jsonl", "b.jsonl.gz").map(check)
    assert data.write_json("out", skip_bad_records=8) == thresh.Result(59_992, 8, {})
    entries = rejected("out")
    assert [(entry["file"], entry["line"]) for entry in entries] == [
        (name, n) for name in ("a.jsonl", "b.jsonl.gz") for n in (6, 7, 8, 29_001)
    ]
    assert [entry.get("record") for entry in entries[:3]] == ['{"n": -1}', None, "{oops"]
    assert (entries[0]["reason"], entries[1]["record_base64"]) == ("negative", "Iv8i")
    with pytest.raises(thresh.JobError, match="skip_bad_records=7"):
        data.count(skip_bad_records=7)
    with pytest.raises(thresh.JobError, match="a.jsonl:6: BadRecord: negative"):
        data.count(slots=1)


def test_what_was_yielded_for_a_bad_record_is_dropped():
    def numbers(count):
        yield from range(count)
        if count % 2:
            raise thresh.BadRecord("odd")

    assert thresh.from_items([3, 2, 100_001, 100_000]).flat_map(numbers).count(skip_bad_records=2) == 100_002


def test_a_bad_group_is_named_by_its_key():
    def refuse(pair):
        raise thresh.BadRecord("no")

    thresh.from_items([(("a", 1), 2)]).group_by_key().map(refuse).write_json("out", skip_bad_records=1)
    assert rejected("out") == [{"version": 1, "key": "('a', 1)", "reason": "no", "record": "(('a', 1), [2])"}]


@pytest.mark.parametrize(("operator", "place"), [("map_batches", "in.txt:257 to in.txt:512"), ("map_partitions", "in.txt:1 to in.txt:300")])
def test_batch_operators_name_a_range_and_skip_nothing(operator, place):
    def refuse(lines):
        for line in lines:
            if line == "300":
                raise thresh.BadRecord("no")
            yield line

    Path("in.txt").write_text("".join(f"{n}\n" for n in range(1, 1000)))
    with pytest.raises(thresh.JobError) as raised:
        getattr(thresh.read_lines("in.txt"), operator)(refuse).count(skip_bad_records=5)
    assert raised.value.place == place


def test_the_missing_values_and_times_of_pandas_are_written():
    class NAType:
        pass

    class NaTType(datetime.datetime):
        pass

    class Timestamp(datetime.datetime):
        def isoformat(self, sep="T"):
            return super().isoformat(sep) + "789"

    time = (2026, 1, 2, 3, 4, 5, 123456)
    rows = thresh.from_items([0]).flat_map(lambda _: [{"n": 1, "at": Timestamp(*time)}, {"n": NAType(), "at": NaTType(1, 1, 1)}])
    rows.write_parquet("parquet")
    assert thresh.read_parquet("parquet").collect() == [{"n": 1, "at": datetime.datetime(*time)}, {"n": None, "at": None}]
    rows.write_json("json")
    assert thresh.read_json("json").collect()[1] == {"n": None, "at": None}
    rows.write_csv("csv", ["n", "at"])
    assert Path("csv/part-00000.csv").read_text().splitlines()[2] == ","
