"""The omnibus test where samples are not independent."""
