"""A Network as plain tables and a JSON header, from which it is rebuilt without running code.

Every table has text column names, a default index and columns that Parquet and Arrow store
exactly.
"""

import datetime
import json
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from tiekit.arrays import Pairs
from tiekit.data.covariates import Covariate
from tiekit.data.ids import as_index
from tiekit.data.network import Network
from tiekit.data.nodes import NodeSet, distinct_ids
from tiekit.data.pairs import frozen
from tiekit.errors import InputError

VERSION = 1
Tables = dict[str, pd.DataFrame]

# Types that JSON lacks, each with a way to and from text. Subclasses come before their bases.
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, float.hex, float.fromhex),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "na": (type(pd.NA), str, lambda _: pd.NA),
    "timestamp": (datetime.datetime, str, pd.Timestamp),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "time": (datetime.time, str, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda span: str(pd.Timedelta(span)), pd.Timedelta),
}
_CONTAINERS: dict[str, type] = {"tuple": tuple, "list": list, "set": set, "frozenset": frozenset}


def to_tables(net: Network) -> tuple[dict[str, Any], Tables]:
    """A header that `json.dumps` accepts, and tables by name."""
    tables = {
        "ties": _pair_table(net.ties, net.values),
        "missing": _pair_table(net.missing),
        "impossible": _pair_table(net.impossible),
    }
    for number, covariate in enumerate(net.covariates.values()):
        tables[f"covariate{number}"] = _pair_table(covariate.pairs, covariate.values)
    stored, kinds = {}, []
    for number, (name, column) in enumerate([("id", net.ids.to_series()), *net.nodes.items()]):
        try:
            stored[f"column{number}"], kind = _store(column.reset_index(drop=True))
        except TypeError as error:
            raise InputError(
                f"Cannot store the node column {name!r}: {error}. Convert it to text or numbers."
            ) from error
        kinds.append({"name": _encode(name), **kind})
    tables["nodes"] = pd.DataFrame(stored)
    header = {
        "version": VERSION,
        "directed": net.directed,
        "bipartite": _encode(net.bipartite),
        "ordered": net._nodes.ordered,
        "columns": kinds,
        "covariates": [[name, _encode(x.default)] for name, x in net.covariates.items()],
    }
    return header, tables


def from_tables(header: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> Network:
    """The inverse of `to_tables`. It checks everything, as the input may come from any file."""
    try:
        if header["version"] != VERSION:
            raise ValueError(f"it has version {header['version']!r}, not {VERSION}")
        return _rebuild(header, tables)
    except (
        LookupError,
        TypeError,
        ValueError,
        ArithmeticError,
        AttributeError,
        RecursionError,
    ) as error:
        raise InputError(
            f"The stored network is damaged or from another release ({error!r}). Save it again."
        ) from error


def _rebuild(header: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> Network:
    kinds = header["columns"]
    ids, *stored = (_restore(tables["nodes"][f"column{k}"], x) for k, x in enumerate(kinds))
    attributes = None
    if stored:
        attributes = pd.concat(stored, axis=1)
        attributes.columns = as_index([_decode(kind["name"]) for kind in kinds[1:]])
    nodes = NodeSet(
        distinct_ids(ids, "the node table"),
        attributes,
        _decode(header["bipartite"]),
        bool(header["ordered"]),
    )
    blank = Network._empty(nodes, header["directed"])

    def pairs(name: str) -> Pairs:
        listed = tables[name][["tail", "head"]].to_numpy()
        checked = blank.with_ties(listed).ties
        if not np.array_equal(listed, checked):
            raise ValueError(f"the pairs of {name} are out of order")
        return checked

    covariates = {
        str(name): Covariate(
            pairs(f"covariate{number}"),
            frozen(tables[f"covariate{number}"]["value"].to_numpy(np.float64, copy=True)),
            float(_decode(default)),
        )
        for number, (name, default) in enumerate(header["covariates"])
    }
    if any(np.isinf(np.append(x.values, x.default)).any() for x in covariates.values()):
        raise ValueError("a covariate is infinite")
    net = blank._replace(impossible=pairs("impossible"), _covariates=covariates)
    net = net.with_ties(pairs("ties"), tables["ties"].get("value"))
    net = net._replace(missing=net.with_ties(pairs("missing")).ties)
    net._check_ties()
    return net


def _pair_table(pairs: Pairs, values: Any = None) -> pd.DataFrame:
    table = {"tail": pairs[:, 0], "head": pairs[:, 1]}
    return pd.DataFrame(table if values is None else table | {"value": values})


def _store(column: pd.Series) -> tuple[pd.Series, dict[str, Any]]:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = [_encode(level) for level in dtype.categories.tolist()]
        return column.cat.codes, {"kind": "category", "levels": levels, "ordered": dtype.ordered}
    if dtype == np.dtype(object) or dtype.kind == "c":
        texts = [json.dumps(_encode(cell)) for cell in column]
        return pd.Series(texts, dtype="string"), {"kind": "json"}
    return column, {"kind": "native"}


def _restore(column: pd.Series, kind: Mapping[str, Any]) -> pd.Series:
    if kind["kind"] == "category":
        levels = pd.Index([_decode(level) for level in kind["levels"]], tupleize_cols=False)
        return pd.Series(pd.Categorical.from_codes(column, levels, bool(kind["ordered"])))
    if kind["kind"] == "json":
        return pd.Series([_decode(json.loads(text)) for text in column], dtype=object)
    return column.reset_index(drop=True)


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    for tag, (kind, to_text, _) in _AS_TEXT.items():
        if isinstance(value, kind):
            return [tag, to_text(value)]
    for tag, kind in _CONTAINERS.items():
        if isinstance(value, kind):
            return [tag, list(map(_encode, value))]  # type: ignore[call-overload]
    if isinstance(value, dict):
        return ["dict", list(map(_encode, value.items()))]
    if isinstance(value, np.ndarray):
        return ["array", _encode(value.tolist())]
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def _decode(stored: Any) -> Any:
    if not isinstance(stored, list):
        return stored
    tag, content = stored
    if tag in _AS_TEXT:
        return _AS_TEXT[tag][2](content)
    if tag == "array":
        return np.array(_decode(content))
    return (dict if tag == "dict" else _CONTAINERS[tag])(map(_decode, content))
