"""Which predictors matter to the responses taken together (He, Zhou and Zou)."""
