"""R's .rda, .RData and .rds files: statnet network objects, matrices and data frames."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tiekit.data.ids import as_index, shown
from tiekit.data.layouts import Rows, dense
from tiekit.data.readers.cells import Column
from tiekit.data.readers.values import typed_ids
from tiekit.data.sources import Source
from tiekit.errors import InputError, suggestion


def r_objects(path: Path) -> Any:
    """Everything in the file: its objects by name, or the one object of an .rds file."""
    import rdata

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about classes that it leaves as plain lists
            parsed = rdata.parser.parse_file(path)
            return rdata.conversion.convert(
                parsed, default_encoding=parsed.extra.encoding or "utf-8"
            )
    except OSError as error:
        if error.errno is not None:
            raise
        raise InputError(f"It is not a readable R data file ({error}). Save it again.") from error
    except Exception as error:  # the parser has no error class of its own
        raise InputError(f"It is not a readable R data file ({error!r}). Save it again.") from error


def read_r(path: Path, name: str | None) -> Any:
    """The named object, or else the file's only network, or else its only object."""
    content = r_objects(path)
    if isinstance(content, Mapping) and not _is_network(content):
        content = _choose({str(key): item for key, item in content.items()}, name)
    if not _is_network(content):
        return _table(content)
    try:
        return _network(content)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"Its network object is damaged ({error!r}). Save it again.") from error


def _is_network(item: Any) -> bool:
    return isinstance(item, Mapping) and {"mel", "gal", "val"} <= item.keys()


def _choose(objects: dict[str, Any], name: str | None) -> Any:
    if name is not None:
        if name not in objects:
            raise InputError(f"There is no object {name!r}. {suggestion(name, objects)}")
        return objects[name]
    candidates = [key for key, item in objects.items() if _is_network(item)] or list(objects)
    if len(candidates) != 1:
        raise InputError(f"It holds the objects {shown(candidates)}. Choose one with name=.")
    return objects[candidates[0]]


def _table(item: Any) -> Any:
    if isinstance(item, pd.DataFrame):
        table = item.set_axis(list(map(str, item.columns)), axis=1)
        return table.reset_index(drop=True) if table.index.dtype.kind == "i" else table
    if getattr(item, "ndim", 0) != 2:
        raise InputError(
            "The object is not a statnet network, a matrix or a data frame. Convert it in R, "
            "for example with network::as.network() or igraph::as_data_frame()."
        )
    if isinstance(item, np.ndarray):
        return np.ma.filled(item.astype(float), np.nan) if np.ma.isMA(item) else item
    rows, columns = (
        item.coords[d].values.tolist() if d in item.coords else None for d in item.dims
    )
    return pd.DataFrame(item.values, rows, columns)


def _scalar(value: Any) -> Any:
    """An R vector of length one as a Python value, with None for NA and for anything longer."""
    if isinstance(value, pd.Categorical):
        value = np.asarray(value, object)
    if not hasattr(value, "shape") or value.size != 1:
        return None
    return (value if isinstance(value, np.ndarray) else np.asarray(value)).ravel().tolist()[0]


def _records(records: list[Any]) -> pd.DataFrame:
    """R's list of attributes for each node or edge as a table. Whole doubles become integers."""
    table = pd.DataFrame(
        [{str(key): _scalar(value) for key, value in (record or {}).items()} for record in records],
        pd.RangeIndex(len(records)),
    ).dropna(axis=1, how="all")
    for name, column in table.items():
        if column.dtype.kind == "f" and (column.abs() < 2**53).all() and not (column % 1).any():
            table[name] = column.astype(np.int64)
    return table


def _network(network: Mapping[str, Any]) -> Source:
    settings = {str(key): value for key, value in network["gal"].items()}
    if _scalar(settings.get("hyper")):
        raise InputError("The network is a hypergraph, and ties here join exactly two nodes.")
    nodes = _records(list(network["val"] or [])).drop(columns="na", errors="ignore")
    nodes = nodes.rename(columns={"vertex.names": "name"} if "name" not in nodes else {})
    nodes.index = ids = _take_ids(nodes)
    edges = [edge for edge in network["mel"] or [] if edge is not None]
    ends = np.array([[_scalar(e["outl"]), _scalar(e["inl"])] for e in edges], np.int64) - 1
    ends = ends.reshape(-1, 2)
    if (ends < 0).any():
        raise ValueError("an edge has no end")
    attributes = _records([edge["atl"] for edge in edges])
    unobserved = np.asarray(
        attributes.pop("na") == 1 if "na" in attributes else [False] * len(ends), bool
    )
    seen, unseen = ends[~unobserved], ends[unobserved]
    source = Source(
        Rows(
            ids[seen[:, 0]], ids[seen[:, 1]], dict(attributes[~unobserved].items()), are_ties=True
        ),
        nodes,
        directed=bool(_scalar(settings["directed"])),
        missing=Rows(ids[unseen[:, 0]], ids[unseen[:, 1]], {}),
    )
    if first_mode := _scalar(settings.get("bipartite")):
        source.bipartite = "bipartite" if "mode" in nodes else "mode"
        nodes[source.bipartite] = (np.arange(len(ids)) >= first_mode).astype(np.int64)
    shapes = [(len(ids), len(ids)), (first_mode, len(ids) - (first_mode or 0))]
    for name, value in settings.items():
        if (
            getattr(value, "shape", None) in shapes
            and value.size > 1
            and value.dtype.kind in "biuf"
        ):
            source.covariates[name] = _covariate(_table(value), ids)
    return source


def _take_ids(nodes: pd.DataFrame) -> pd.Index:
    """The vertex names if they tell the nodes apart, or else R's numbers 1..n."""
    column = "vertex.names" if "vertex.names" in nodes else "name"
    if column not in nodes or nodes[column].hasnans or not nodes[column].is_unique:
        return pd.RangeIndex(1, len(nodes) + 1)
    return as_index(typed_ids(Column.of(nodes.pop(column).astype(str).tolist()))[0])


def _covariate(matrix: Any, ids: pd.Index) -> Any:
    """R matches by position; labels take precedence only where they are the vertex names."""
    if isinstance(matrix, pd.DataFrame):
        labels = {*map(str, matrix.index), *map(str, matrix.columns)}
        if labels == set(map(str, ids)):
            return dense(matrix, "the covariate", (matrix.index, matrix.columns))
    return dense(matrix, "the covariate")
