import gzip

import numpy as np
import pandas as pd
import pytest
import reference_data
import tiekit as tk
from hypothesis import given
from hypothesis import strategies as st

TIES = "source,target,weight\nJosé,007,1.5\n007,NA,2\nNA,Ann Lee,1250.25\n"
PEOPLE = (
    "id,grade,income,member\nJosé,7,1200.5,TRUE\n007,8,30.25,FALSE\nNA,9,,TRUE\n"
    "Ann Lee,7,4.5,FALSE\nCy,12,1,TRUE\n"
)
NODES = pd.DataFrame(
    {
        "id": ["José", "007", "NA", "Ann Lee", "Cy"],
        "grade": [7, 8, 9, 7, 12],
        "income": [1200.5, 30.25, np.nan, 4.5, 1],
        "member": [True, False, True, False, True],
    }
)
EDGES = pd.DataFrame(
    [("José", "007", 1.5), ("007", "NA", 2), ("NA", "Ann Lee", 1250.25)],
    columns=["source", "target", "weight"],
)
CLEAN = tk.Network(EDGES, NODES, directed=True, value="weight")


@pytest.fixture
def save(tmp_path):
    def write(text, name="ties.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SAVED = {
    "clean": str,
    "semicolons and decimal commas": lambda x: x.replace(",", ";").replace(".", ","),
    "thousands": lambda x: x.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "tabs": lambda x: x.replace(",", "\t"),
    "bom and crlf": lambda x: "\ufeff" + x.replace("\n", "\r\n"),
    "cr": lambda x: x.replace("\n", "\r"),
    "sep line": lambda x: "sep=|\n" + x.replace(",", "|"),
    "titles": lambda x: "Friends, by class, in May, 2020\nExported\n\n" + x,
    "comments": lambda x: "# a, b, c\n" + x + "# end\n",
    "empty rows": lambda x: x.replace("\n", "\n\n,,\n"),
    "no last newline": str.rstrip,
    "spaces": lambda x: x.replace(",", " , "),
    "other case": lambda x: x.replace("source,target,w", "Source,TARGET,W").replace("id,", "ID,"),
    "quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "empty columns": each_line(lambda line: f",{line},,"),
    "accents apart": lambda x: x.replace("é", "e\u0301"),
    "no-break space": lambda x: x.replace(" ", "\u00a0"),
    "NA for a number": lambda x: x.replace(",,", ",NA,"),
    "header twice": lambda x: x + x.partition("\n")[0],
    "row numbers": lambda x: "".join(f"{k or ''},{y}\n" for k, y in enumerate(x.splitlines())),
    "R's row names": lambda x: "".join(f"{k},{y}\n" for k, y in enumerate(x.splitlines()))[2:],
}


@pytest.mark.parametrize("change", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(save, change):
    files = save(change(TIES)), save(change(PEOPLE), "people.csv")
    assert tk.read(*files, directed=True, value="weight") == CLEAN


def test_other_containers(save, tmp_path):
    book = tmp_path / "school.xlsx"
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"About": ["A survey"]}).to_excel(writer, sheet_name="notes", index=False)
        NODES.to_excel(writer, sheet_name="people", index=False)
        EDGES.to_excel(writer, sheet_name="ties", index=False, startrow=2, startcol=1)
    EDGES.to_parquet(tmp_path / "ties.parquet")
    NODES.to_parquet(tmp_path / "people.parquet")
    options = {"directed": True, "value": "weight"}
    assert tk.read(book, **options) == CLEAN
    assert tk.read(book, sheet="ties", nodes_sheet=1, **options) == CLEAN
    assert tk.read(tmp_path / "ties.parquet", tmp_path / "people.parquet", **options) == CLEAN
    assert tk.read(save(gzip.compress(TIES.encode()), "ties.csv.gz"), NODES, **options) == CLEAN
    assert tk.read(save(TIES.encode("utf-16")), NODES, encoding="utf-16", **options) == CLEAN


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1,2\n2,3\n", {}),
        ("1 2\n2   3\n", {}),
        ("# From\tTo\n1\t2\n2\t3\n", {}),
        ("who,whom\n1,2\n2,3\n", {}),
        ("to,from\n2.0,1\n3.0,2\n", {}),
        ("year,b,a\n2020,2,1\n2021,3,2\n", {"source": "a", "target": "B"}),
        (",1,2,3\n1,0,1,0\n2,0,0,1\n3,0,0,0\n", {}),
        ("id;3;2;1\n1;;1;\n2;1;;\n3;;;\n", {}),
        ('"1" "2" "3"\n"1" 0 1 0\n"2" 0 0 1\n"3" 0 0 0\n', {}),
        ("0 1 0\n0 0 1\n0 0 0\n", {"nodes": [1, 2, 3]}),
    ],
)
def test_layouts(save, text, options):
    assert tk.read(save(text), directed=True, **options) == tk.Network([(1, 2), (2, 3)], None, True)


@pytest.mark.parametrize("text", ["a,b\nb,i\ni,j\n", "i,j\na,b\nb,i\n"])
def test_ties_that_look_like_a_header_are_kept(save, text):
    assert len(tk.read(save(text)).ties) == 3


def test_ids_keep_their_spelling(save):
    people = save("id\n007\n7\n1\n", "people.csv")
    assert tk.read(save("from,to\n7,1\n"), people).ties.tolist() == [[1, 2]]
    people = save("id\n007\n8\n1\n", "people.csv")
    assert tk.read(save("from,to\n7,1\n"), people).ties.tolist() == [[0, 2]]


def test_missing_dyads_covariates_and_two_modes_from_files(save):
    net = tk.read(
        save(",x,y\na,1,0\nb,0,1\n"),
        missing=save("from,to\ny,a\n", "missing.csv"),
        covariates={"km": save("who;y;x\nb;0,5;2\na;3;4\n", "km.csv")},
        nodes=save("id,mode\na,0\nb,0\nx,1\ny,1\n", "people.csv"),
        bipartite="mode",
    )
    assert net.ties.tolist() == [[0, 2], [1, 3]] and net.missing.tolist() == [[0, 3]]
    assert net.covariates["km"].at(net.ties).tolist() == [4, 0.5]


def test_text_that_may_be_missing_is_questioned(save):
    people = save("id,region,faction\na,NA,None\nb,EU,Left\n")
    with pytest.warns(tk.TiekitWarning, match="'region' holds 'NA'"):
        assert tk.read([], people).nodes.loc["a"].tolist() == ["NA", "None"]
    assert tk.read([], people, na="NA").nodes.region.isna().tolist() == [True, False]
    with pytest.warns(tk.TiekitWarning, match="row 5 holds '#DIV/0!'"):
        tk.read([], save("id,x\na,1\nb,2\nc,3\nd,#DIV/0!\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (TIES.encode("cp1252"), "encoding="),
        (TIES.encode("utf-16-le"), "encoding="),
        ("source;target;weight\na;b;1.250\n", "1.250 in row 2.*decimal="),
        ("source,target,weight\n\na,b,1\nb,c,1,5\nc,d,2\n", "Row 4 has a cell, '5'"),
        ("source,target\na,b\nc\n", "Row 3 has no 'target'"),
        ('source,target\na,"b\nc,d\n', "quote.*row 2"),
        ("\n1,2,3\n\n2,1,4\n", "Rows 2 and 4"),
        ("source,target\n1.23457E+11,2\n", "rounded"),
        ("\n\n,1,1.2E+15,3\n1,0,1,0\n2,1,0,0\n3,0,0,0\n", "in row 3 has been rounded"),
        ("source,target,target\na,b,c\n", "Two columns"),
        ("who,whom\na,b\n", "header="),
        (",A,B,C\na,0,1,0\nb,1,0,2\nc,0,2,0\n", "Unknown ids"),
    ],
)
def test_unclear_files_are_refused_by_cause(save, text, message):
    with pytest.raises(tk.InputError, match=message):
        tk.read(save(text))


@pytest.mark.parametrize("footer", ["Total,43,,\n", "\nSource: the school\n"])
def test_a_footer_is_not_a_node(save, footer):
    with pytest.raises(tk.InputError, match="note or a total"):
        tk.read([], save(PEOPLE + footer))


@pytest.mark.parametrize("text", ["a\nb\n", "a,7\nb,8\n", "a,F\nb,M\nc,F\n"])
def test_a_node_is_not_taken_for_a_header(save, text):
    with pytest.raises(tk.InputError, match="is a header"):
        tk.read([], save(text))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "graphml", "rda", "rds", "gml", "csv.gz"])
def test_damaged_and_absent_files(save, tmp_path, suffix):
    for path in (save("not this", f"ties.{suffix}"), tmp_path / f"absent.{suffix}"):
        with pytest.raises(tk.InputError, match=path.name):
            tk.read(path)


CELLS = st.sampled_from(["", "a", "b", "0", "1", "1,5", "NA", "id", "from", "to", '"', "# ", "-"])


@pytest.mark.filterwarnings("ignore::tiekit.TiekitWarning")
@given(st.lists(st.lists(CELLS, max_size=4), max_size=5), st.sampled_from(",; "), st.booleans())
def test_any_text_gives_a_network_or_an_input_error(tmp_path_factory, rows, delimiter, as_nodes):
    path = tmp_path_factory.mktemp("any") / "table.csv"
    path.write_text("\n".join(map(delimiter.join, rows)))
    try:
        net = tk.read([], path) if as_nodes else tk.read(path)
    except tk.InputError:
        return
    assert net.ids.is_unique


@pytest.mark.parametrize(
    "name", ["flomarriage", "samplike", "samplike_na", "samplike_valued", "zach", "faux.dixon.high"]
)
def test_reference_files(shared, name):
    expected, folder = reference_data.load(shared, name), shared / "data"
    net = tk.read(
        folder / f"{name}.edges.csv",
        folder / f"{name}.nodes.csv",
        expected.directed,
        value=None if expected.values is None else "value",
        missing=folder / f"{name}.missing.csv" if len(expected.missing) else None,
        covariates={key: folder / f"{name}.{key}.csv" for key in expected.covariates},
    )
    assert net == expected
