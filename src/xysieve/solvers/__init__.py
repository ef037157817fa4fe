"""Convex solvers as plain functions on arrays: the group lasso and CONCORD."""

from xysieve.solvers.concord import ConcordFit, concord_path, solve_concord, tune_concord
from xysieve.solvers.group_lasso import Quadratic, group_lasso_path, solve_group_lasso
from xysieve.solvers.lasso import LassoFit, LassoPath, lasso_path, solve_lasso
from xysieve.solvers.precision import refitted_precision, rescaled_precision

__all__ = [
    "ConcordFit",
    "LassoFit",
    "LassoPath",
    "Quadratic",
    "concord_path",
    "group_lasso_path",
    "lasso_path",
    "refitted_precision",
    "rescaled_precision",
    "solve_concord",
    "solve_group_lasso",
    "solve_lasso",
    "tune_concord",
]
