"""The samples: what is adjusted for, where their gaps are, and how they are drawn."""
