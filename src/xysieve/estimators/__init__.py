"""Thin scikit-learn shells around the solvers, the screen and response selection."""
