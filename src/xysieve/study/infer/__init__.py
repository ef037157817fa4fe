"""All guessing about one table: its dialect, header, labels, and where its samples may be."""
