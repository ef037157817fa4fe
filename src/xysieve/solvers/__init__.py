"""Convex solvers as plain functions on arrays: the group lasso and CONCORD."""
