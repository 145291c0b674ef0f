"""The search for worst cases: a table's worst policy or chain, and a network's worst task."""
