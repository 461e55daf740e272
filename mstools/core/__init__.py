"""The data that every layer shares, and the one parallel map."""
