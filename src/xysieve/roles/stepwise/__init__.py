"""The default way to the roles, by tests."""
