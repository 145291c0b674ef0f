"""The checks that every source of a model passes through, whatever its format."""
