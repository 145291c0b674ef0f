"""Finding the extremes that `theory` defines, at any size and stiffness. `choice.py` picks the solver."""
