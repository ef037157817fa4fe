"""Solvers as plain functions on arrays: the group lasso, CONCORD and conjugate gradients."""
