"""Roles that the user knows beforehand."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.errors import InputError, counted, listing
from xysieve.roles.result import ROLES


def roles_in_order(roles: Any, response_names: Sequence[object]) -> list[str] | None:
    """From a sequence in Y's order, or a file or mapping whose unnamed responses are static."""
    if roles is None:
        return None
    if isinstance(roles, str | os.PathLike):
        roles = _read_roles(roles)
    names = [*map(str, response_names)]
    labelled = isinstance(roles, pd.Series) and not isinstance(roles.index, pd.RangeIndex)
    if labelled or isinstance(roles, Mapping):
        given = {str(name): role for name, role in roles.items()}
        if unknown := sorted(given.keys() - names):
            raise InputError(f"roles names responses that Y lacks: {listing(unknown)}")
        roles = [given.get(name, "static") for name in names]
    if np.shape(roles) != (len(names),):
        raise InputError(f"roles needs one entry for each of the {counted(len(names), 'response')}")
    roles = [str(role).strip().lower() for role in roles]
    if unknown := sorted({*roles} - {*ROLES}):
        raise InputError(f"unknown role {listing(unknown)}: choose from {', '.join(ROLES)}")
    return roles


def _read_roles(path: str | os.PathLike[str]) -> dict[str, str]:
    """A table with the columns ``response`` and ``role``, such as an earlier responses.tsv."""
    try:
        table = pd.read_csv(
            path, sep=None, engine="python", dtype=str, keep_default_na=False, encoding="utf-8-sig"
        )
        table = table.rename(columns=lambda name: name.strip().lower())
        names = table["response"].str.strip().str.normalize("NFC")
        names = names.str.replace(r"^'('*[=+\-@])", r"\1", regex=True)
        roles = table["role"].set_axis(names)[(names != "").to_numpy()]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:
        raise InputError(
            f"{path} must be a UTF-8 table with the columns response and role"
        ) from error
    if roles.empty:
        raise InputError(f"{path} names no response")
    if roles.index.has_duplicates:
        raise InputError(f"{path} repeats {listing(roles.index[roles.index.duplicated()])}")
    return dict(roles.items())
