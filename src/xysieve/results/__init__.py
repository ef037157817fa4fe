"""What a job gives back: its tables, its sentences, and its folder on disk."""
