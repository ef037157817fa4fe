"""Samples that are not independent: several of one subject, or relatives."""
