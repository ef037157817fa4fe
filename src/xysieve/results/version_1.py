"""Opening a folder of format version 1, which had no checksums, and its model in run.json.

Fields and tables that came later need nothing here: they take their defaults.
"""

import json
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, TypedDict

import msgspec
import numpy as np
import pandas as pd

from xysieve.prediction.linear import LinearMap
from xysieve.results.model import MODEL_FILE, packed
from xysieve.results.tsv import header_line, read_tsv
from xysieve.study import Trained


class _RoleSettings(TypedDict):
    """The settings that the report reads. Without a checksum, damage shows only in their types."""

    reduce: Literal["auto", "screen", "pca", "lasso", "none"]
    response_method: Literal["stepwise", "lasso"]
    response_fdr: float
    roles: dict[str, str] | None


class _ScreenSettings(_RoleSettings):
    method: Literal["mcc", "mrcc1", "mrcc2", "dcs", "mccd", "msis", "mrrcs", "mnis"]
    fdr: float | None
    iterate: bool


class _Arrays(TypedDict):
    """Null stands for NaN, where nothing was observed."""

    columns: list[int]
    fill: list[float | None]
    coef: list[list[float]]
    covariate_coef: list[list[float]]
    intercept: list[float | None]


def upgraded(folder: Path, old: dict[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The content of run.json as version 2 has it, and the file of the model."""
    content = old | {"files": _checksums(folder, old)}
    if "groups" in old:
        return content, {}
    screened = old["validation"] is not None or "method" in old["settings"]
    msgspec.convert(old["settings"], _ScreenSettings if screened else _RoleSettings)
    msgspec.convert(old["versions"]["xysieve"], str)
    names = ["responses", "coefficients", *["predictors", "correlations"] * screened]
    content["tables"] = {x: old["tables"][x] | {"indexed": x == "correlations"} for x in names}
    content["model"] = old["model"] | {
        "coding": _checked(old["model"]["covariates"]),
        "trained": msgspec.to_builtins(_trained(folder, old)),
    }
    return content, {MODEL_FILE: packed(_linear_map(old["model"]))}


def _trained(folder: Path, old: dict[str, Any]) -> Trained:
    """The predictors' alleles, and whatever else tells them apart, were in predictors.tsv alone."""
    model, layout = old["model"], old["tables"].get("predictors")
    known = {"names": model["predictors"], "positions": model["columns"], "width": model["width"]}
    trained = msgspec.convert(known, Trained)
    if layout is None:
        return trained
    try:
        data = (folder / "predictors.tsv").read_bytes()
        table = read_tsv(data, layout["columns"], old["guarded_names"])
        names = pd.Index(table["predictor"])
        used = np.array([names.get_loc(name) for name in trained.names], np.intp)
    except (OSError, ValueError, KeyError):
        had_alleles = "counted_allele" in dict(layout["columns"])
        return replace(trained, alleles=None if had_alleles else [])
    stems = names.str.replace(r"\.\d+$", "", regex=True)  # repeats were numbered A, A.1, A.2
    annotations = table.loc[:, "note":].drop(columns=["note", "frequency"], errors="ignore")
    trained = replace(
        trained, landmarks=dict.fromkeys(names[:32]), shadowed=list(model["covariates"]["levels"])
    )
    return trained.knowing(names, stems.where(stems.isin(names), names), annotations, used)


def _checked(coding: dict[str, Any]) -> dict[str, Any]:
    levels = coding["levels"]
    columns = {name for name in levels if levels[name] is None}
    columns |= {f"{name}[{level}]" for name in levels for level in (levels[name] or [])[1:]}
    if not columns.issuperset(coding["names"]):
        raise ValueError("the covariates' columns do not fit their levels")
    return coding


def _linear_map(model: dict[str, Any]) -> LinearMap:
    lists: Any = msgspec.convert(model, _Arrays)
    q, k, c = map(len, (model["responses"], model["predictors"], model["covariates"]["names"]))
    shapes = {"fill": (k,), "coef": (q, k), "covariate_coef": (q, c), "intercept": (q,)}
    arrays = {name: np.array(lists[name], float).reshape(shapes[name]) for name in shapes}
    return LinearMap(np.array(lists["columns"], np.intp).reshape(k), **arrays)


def _checksums(folder: Path, old: dict[str, Any]) -> dict[str, str]:
    """Of the files as they are now. A table must at least have the header that it was given."""
    if "groups" not in old:
        headers = {
            f"{name}.tsv": header_line(pd.Index([column for column, _ in layout["columns"]]))
            for name, layout in old["tables"].items()
        }
        return {name: _checksum(folder / name, header) for name, header in headers.items()}
    sums = {"summary.tsv": _checksum(folder / "summary.tsv", b"group\t")}
    for part in old["groups"].values():
        sums[f"{part}/run.json"] = _checksum(record := folder / part / "run.json", b"")
        if record.is_file():
            inner = _checksums(record.parent, {"tables": json.loads(record.read_bytes())["tables"]})
            sums |= {f"{part}/{name}": checksum for name, checksum in inner.items()}
    return sums


def _checksum(path: Path, beginning: bytes) -> str:
    known = path.is_file() and (data := path.read_bytes()).startswith(beginning)
    return sha256(data).hexdigest() if known else ""
