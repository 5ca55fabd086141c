"""The JSON and TSV files of a result."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from gpuga.atomic import replacing
from gpuga.errors import InputError
from gpuga.genotypes import Samples
from gpuga.io.text import open_text

_CELLS_AT_A_TIME = 200_000
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?!(?:\d+\.?\d*|\.\d+)?(?:[eE][+-]?\d+)?$))")


def as_json(value: Any) -> bytes:
    """Encode a record, which may hold NumPy's numbers and arrays."""
    return msgspec.json.encode(value, enc_hook=lambda array: array.tolist())


def write_json(path: Path, value: Any, private: bool = False, indent: int = 2) -> None:
    """Write dataclasses and plain values as JSON, if `private` for its owner alone."""
    with replacing(path, private=private) as stream:
        stream.write(msgspec.json.format(as_json(value), indent=indent) + b"\n")


def is_readable(path: Path) -> bool:
    """Say whether a file is there, and is not another user's private one."""
    return os.access(path, os.R_OK)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"it holds {text} where a number belongs")
    return number


def read_versioned[Content](path: Path, kind: type[Content], newest: int, what: str) -> Content:
    """Read a JSON file with a `format` number, refusing one from a later release."""
    with open_text(path) as stream:
        text = stream.read()
    try:
        content = json.loads(text, parse_float=_finite, parse_constant=_finite)
        version = content.get("format") if isinstance(content, dict) else None
        if not (isinstance(version, int) and version > newest):
            return msgspec.convert(content, kind)
    except (ValueError, msgspec.ValidationError, RecursionError, OverflowError) as error:
        raise InputError(f"{path} is not a whole gpuga {what}: {error}.") from None
    raise InputError(
        f"{path} has format {version}, and this gpuga reads up to {newest}. Upgrade gpuga."
    )


def text_columns(table: pd.DataFrame) -> list[str]:
    """Return what `read_table` must know about a table."""
    return [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]


def _escaped(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescaped(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _FORMULA.match(cell) else cell


def _spelled(cell: Any) -> str:
    text = "" if cell is None or cell != cell else str(_escaped(cell))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series) -> tuple[str, list[Any]]:
    """Return a column's format and its values. That is twice as quick as `to_csv`."""
    if column.dtype.kind == "f" and column.hasnans:
        return "%s", [f"{number:.8g}" if number == number else "" for number in column.tolist()]
    if column.dtype.kind != "O":
        return "%.8g" if column.dtype.kind == "f" else "%s", column.tolist()
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return "%s", np.array(list(map(_spelled, distinct.tolist())), object)[codes].tolist()


def write_table(path: Path, table: pd.DataFrame, private: bool = False) -> None:
    """Write a TSV file. Text that a spreadsheet would run as a formula gains an apostrophe."""
    step = _CELLS_AT_A_TIME // table.shape[1] + 1
    with replacing(path, private=private) as stream:
        stream.write(("\t".join(map(_spelled, table.columns)) + "\n").encode())
        for start in range(0, len(table), step):
            spelled = (_cells(column) for _, column in table.iloc[start : start + step].items())
            forms, columns = zip(*spelled, strict=True)
            line = "\t".join(forms) + "\n"
            stream.write("".join(map(line.__mod__, zip(*columns, strict=True))).encode())


def read_table(path: Path, texts: list[str]) -> pd.DataFrame:
    """Undo `write_table`."""
    kinds = {_escaped(name): str for name in texts}
    with open_text(path) as stream:
        try:
            table = pd.read_csv(stream, sep="\t", dtype=kinds, keep_default_na=False)
            table = table.rename(columns=_unescaped)
            for name in text_columns(table):
                cells = table[name].map(_unescaped)
                numeric = name not in texts
                table[name] = pd.to_numeric(cells) if numeric else cells
        except ValueError as error:
            raise InputError(f"{path} is no longer the table that gpuga wrote: {error}") from None
    return table


def by_sample(samples: Samples, values: dict[str, object]) -> pd.DataFrame:
    """Return a table of each person's ids and some values. Without families, FID repeats IID."""
    fids = samples.iids if samples.fids is None else samples.fids
    return pd.concat(
        [pd.DataFrame({"FID": fids, "IID": samples.iids}), pd.DataFrame(values)], axis=1
    )
