"""GraphML files."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from tiekit.data.ids import as_index
from tiekit.data.readers.cells import Column
from tiekit.data.readers.values import typed_ids
from tiekit.data.sources import Source, edge_rows
from tiekit.errors import InputError
from tiekit.memory import require_memory

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_TYPES: dict[str, Any] = {
    "boolean": lambda text: _TRUTH[text.lower()],
    "int": int,
    "integer": int,
    "long": int,
    "float": float,
    "double": float,
}


def read_graphml(path: Path) -> Source:
    require_memory(20 * path.stat().st_size, "Reading it", "Export the ties as a table.")
    parser = ElementTree.XMLParser()
    try:
        with path.open("rb") as file:
            while piece := file.read(2**20):  # in one piece, Ctrl-C would wait for the end
                parser.feed(piece)
        root = parser.close()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"It is not well-formed XML ({error}). Export it again.") from error
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1 or graphs[0].find("{*}hyperedge") is not None:
        raise InputError(
            f"A GraphML file must hold one graph, without nested graphs or hyperedges; this one "
            f"has {len(graphs)} <graph> elements. Export one plain graph."
        )
    nodes, edges = graphs[0].findall("{*}node"), graphs[0].findall("{*}edge")
    default = "false" if graphs[0].get("edgedefault") == "undirected" else "true"
    directions = {_TRUTH.get(edge.get("directed", default)) for edge in edges} or {_TRUTH[default]}
    if directions not in ({True}, {False}):
        raise InputError("It mixes directed and undirected edges. Make them all one or the other.")
    ids, tails, heads = typed_ids(
        _required(nodes, "id"), _required(edges, "source"), _required(edges, "target")
    )
    table = _attributes(root, nodes, "node").set_axis(as_index(ids))
    rows = edge_rows(tails, heads, _attributes(root, edges, "edge"))
    # igraph numbers its nodes n0, n1, ... and writes their real ids as an attribute.
    name = next((name for name in ("id", "name") if name in table), None)
    numbered = ids.tolist() == [f"n{k}" for k in range(len(ids))]
    if numbered and name and table[name].is_unique and tails.append(heads).isin(ids).all():
        real = table.pop(name)
        table.index = as_index(real)
        rows.tails, rows.heads = as_index(real[tails]), as_index(real[heads])
    return Source(rows, table, directions == {True})


def _required(elements: list[ElementTree.Element], name: str) -> Column:
    values = [element.get(name) for element in elements]
    if None in values:
        raise InputError(f"Node or edge number {values.index(None) + 1} has no {name}. Add it.")
    return Column.of(values)


def _attributes(
    root: ElementTree.Element, elements: list[ElementTree.Element], kind: str
) -> pd.DataFrame:
    given = [{d.get("key"): d.text for d in element.iterfind("{*}data")} for element in elements]
    table: dict[str, list[Any]] = {}
    for key in root.iterfind("{*}key"):
        name, type_name = key.get("attr.name"), key.get("attr.type", "string")
        if name is None or key.get("for", "all") not in (kind, "all"):
            continue
        default, convert = key.findtext("{*}default"), _TYPES.get(type_name, str)
        texts = [(data.get(key.get("id"), default) or "").strip() for data in given]
        try:
            column = [convert(text) if text else None for text in texts]
        except (ValueError, KeyError) as error:
            raise InputError(
                f"The {kind} attribute {name!r} is declared {type_name}, but has another kind of "
                f"value ({error}). Correct it."
            ) from error
        # networkx declares one key for each type that an attribute's values have.
        earlier = table.get(name, column)
        table[name] = [a if b is None else b for a, b in zip(earlier, column, strict=True)]
    return pd.DataFrame(table, pd.RangeIndex(len(elements))).dropna(axis=1, how="all")
