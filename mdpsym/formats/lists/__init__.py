"""Transitions or logged steps with one a row, from a text table, records, arrays or a DataFrame."""
