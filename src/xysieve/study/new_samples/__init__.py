"""New samples for a fitted model: its own predictors, counted and scaled as in training."""
