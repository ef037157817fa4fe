"""From a pass over X to p-values, and to a ranking that never puts chance above evidence."""
