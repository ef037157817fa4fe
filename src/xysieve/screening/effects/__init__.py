"""The effect of each variant on each trait, by itself and in the trait's own units."""
