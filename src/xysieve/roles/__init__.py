"""Response selection: which responses are dynamic, ancillary or static (Khare and Su)."""
