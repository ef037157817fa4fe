"""What the inputs say of samples that are not independent: their subjects, or a kinship."""
