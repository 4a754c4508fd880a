"""Quotes, long rows and wide headers in text tables. Python's csv module writes the tables."""

import csv
import gzip
import io
import tracemalloc

import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import dask_al
from dask_al.tables.csv import records
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect
from tests.support.helpers import write

CELLS = st.text(st.sampled_from("aé語😀 \"'\\,;|\t\r\n\x0c\u2028NA"), max_size=8)
TABLES = st.integers(1, 4).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), min_size=1, max_size=8)
)
SEPARATORS = st.sampled_from(",;|\t")
LINE_ENDS = st.sampled_from(["\n", "\r\n", "\r"])


def written(rows, separator=",", line_end="\n", quoting=csv.QUOTE_MINIMAL):
    lines = []
    for row in rows:  # with its usual line end, the writer quotes a cell with either half of it
        csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
        lines.append(text.getvalue().removesuffix("\r\n") + line_end)
    return "".join(lines)


def cells_of(path, **dialect):
    table = open_table(path, Dialect(**dialect))
    batches = table.batches(table.columns)
    return [table.columns, *(list(row.values()) for b in batches for row in b.data.to_pylist())]


def numbered(rows):
    names = ["n", *(f"c{index}" for index in range(len(rows[0])))]
    return [names, *([str(number), *row] for number, row in enumerate(rows))]


@given(
    TABLES,
    SEPARATORS,
    LINE_ENDS,
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.booleans(),
)
def test_a_written_table_reads_back(
    tmp_path_factory, rows, separator, line_end, quoting, encoding, zipped
):
    rows = numbered(rows)
    data = written(rows, separator, line_end, quoting).encode(encoding)
    path = tmp_path_factory.getbasetemp() / ("written.csv.gz" if zipped else "written.csv")
    assert cells_of(write(path, gzip.compress(data) if zipped else data)) == rows


@given(TABLES, SEPARATORS, LINE_ENDS, st.integers(1, 9))
def test_line_numbers_agree_with_the_csv_module(tmp_path_factory, rows, separator, line_end, step):
    text = written(numbered(rows), separator, line_end)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    last_lines = [reader.line_num for _ in reader]
    table = open_table(write(tmp_path_factory.getbasetemp() / "lines.csv", text), Dialect())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_STEP", step)
        places = [table.place(record).split()[-1] for record in range(len(rows))]
    assert places == [str(line + 1) for line in last_lines[:-1]]


@given(st.text('a ,"\n', max_size=40), st.integers(1, 9))
def test_any_text_splits_as_in_the_csv_module(text, step):
    splitter = records.Splitter(",")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_STEP", step)
        found, skimmed = (list(splitter.read(io.StringIO(text), 1, 99, s)) for s in (False, True))
    cells = [list(map(records.unquoted, splitter.cells(record.text))) for record in found]
    assert cells == list(csv.reader(io.StringIO(text)))
    assert {record for record in found if "\n" in record.text} <= set(skimmed) <= set(found)


@given(st.lists(st.text('ab "', max_size=4), min_size=2, max_size=12), SEPARATORS, st.booleans())
def test_no_row_of_an_unquoted_table_is_lost(tmp_path_factory, notes_, separator, last):
    rows = [["n", "note", "x"], *([f"r{n}", note, f"{n}.5"] for n, note in enumerate(notes_))]
    text = "".join(separator.join(row[:2] if last else row) + "\n" for row in rows)
    try:
        outcome = cells_of(write(tmp_path_factory.getbasetemp() / "bare.txt", text))
    except dask_al.InputError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "quote" in outcome
    else:
        assert [row[0] for row in outcome] == [row[0] for row in rows]


def with_notes(notes, separator="\t"):
    rows = [["id", "x", "note"], *([f"r{n}", f"{n}.5", notes.get(n, "plain")] for n in range(50))]
    return rows, "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize(
    "strays", [{9: '"so it', 29: 'ends"'}, {9: '"', 10: '"'}, {9: '"a', 49: '5"'}]
)
def test_stray_quotes_that_pair_up_are_refused(strays, separator, tmp_path):
    source = write(tmp_path / "d.txt", with_notes(strays, separator)[1])
    with pytest.raises(dask_al.InputError, match="line 11: a quote opens a cell that takes in"):
        dask_al.ingest(source, tmp_path / "pool", id="id", ignore="note")


@pytest.mark.parametrize(
    "strays", [{9: '"open'}, {9: '"Heroes" is a song'}, {9: '"a', 20: 'b"', 30: '"c" d'}, {49: '"'}]
)
def test_quotes_that_cannot_be_csv_are_text_in_a_tsv(strays, tmp_path):
    rows, text = with_notes(strays)
    assert cells_of(write(tmp_path / "d.tsv", text)) == rows


@pytest.mark.parametrize(
    ("strays", "warning"),
    [
        ({9: '"a', 29: 'b"', 40: '"two\nlines"'}, "line 11: a quoted cell takes in lines"),
        ({9: r'"say \"hi\" twice"'}, "line 11: a cell goes on after its closing quote"),
    ],
)
def test_doubtful_quotes_get_a_warning(strays, warning, tmp_path, notes):
    cells_of(write(tmp_path / "d.csv", with_notes(strays, ",")[1]))
    assert warning in notes.text


@pytest.mark.parametrize(
    ("rows", "quoting"),
    [
        ([["x", "address"], ["7", "Ms Smith\n12 High St, Oslo"], ["8", "none"]], csv.QUOTE_MINIMAL),
        ([["x", "pasted"], ["1", "a\n2,b\n3,c"], ["8", "none"]], csv.QUOTE_ALL),
        ([["x", "pasted"], ["1", "a\n2,b\n3,c"], ["8", "one, two"]], csv.QUOTE_MINIMAL),
        ([["x", "a\r\nname"], ["1", "a" * 140_000], ["2", "two\nlines"]], csv.QUOTE_MINIMAL),
        ([["x", "note"], ["1", "語\n" * 700_000], ["2", "7" * 500_000 + "x"]], csv.QUOTE_MINIMAL),
    ],
)
def test_real_cells_of_several_lines(rows, quoting, tmp_path):
    limit = csv.field_size_limit()
    assert cells_of(write(tmp_path / "d.csv", written(rows, quoting=quoting))) == rows
    assert csv.field_size_limit() == limit


def test_a_header_of_gene_names(tmp_path):
    rows = [[f"ENSG{gene:011}" for gene in range(8200)], ["1"] * 8200, ["2"] * 8200]
    assert cells_of(write(tmp_path / "d.csv", written(rows))) == rows


def test_an_error_below_a_long_cell_has_its_line(tmp_path):
    source = write(tmp_path / "d.csv", f"x,note\n1,{'a' * 140_000}\n2 kg,b\n")
    with pytest.raises(dask_al.InputError, match="line 3: column 'x' holds '2 kg'"):
        dask_al.ingest(source, tmp_path / "pool", keep="note")


@pytest.mark.parametrize("reader", ["ingest", "label", "costs"])
@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        ("{header}\n{row}\n", b"a", "line 3: this line passes the limit of 2,097,152"),
        ('{header}\n{row}\na,b,"', b"a,b,1\n", "line 3: is a quote left open"),
        ("{header}", b"a", "line 1: the header passes the limit"),
    ],
)
def test_an_endless_row_is_refused_in_bounded_memory(
    reader, start, filler, message, pool, tmp_path
):
    header, row, read = {
        "ingest": ("x,y,z", "1,2,3", lambda path: dask_al.ingest(path, tmp_path / "new")),
        "label": ("id,label,note", "r1,ham,a", pool.label),
        "costs": ("truth,predicted,cost", "ham,spam,1", pool.set_costs),
    }[reader]
    more = gzip.compress(filler * (2**20 // len(filler)), 1)
    data = gzip.compress(start.format(header=header, row=row).encode()) + more * 256
    source = write(tmp_path / "d.csv.gz", data)
    tracemalloc.start()
    try:
        with pytest.raises(dask_al.InputError, match=message):
            read(source)
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


def test_a_small_pool_gets_no_giant_chunk_and_takes_appends(tmp_path):
    rows = [[f"x{index}" for index in range(256)], ["1"] * 256, ["2"] * 256]
    source = write(tmp_path / "d.csv", written(rows))
    for append in (False, True):
        dask_al.ingest(source, tmp_path / "pool", chunk_rows=2**17, scale="none", append=append)
    features = xr.open_zarr(tmp_path / "pool", consolidated=False)["features"]
    assert features.encoding["chunks"] == (2**25 // (4 * 256), 256)
    assert features.values[:, 0].tolist() == [1, 2, 1, 2]
