"""The formulas, one figure a file. Nothing here asks about size, density or precision."""
