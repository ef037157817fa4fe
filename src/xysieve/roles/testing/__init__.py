"""The robust test of each response, and the false discovery rate among them."""
