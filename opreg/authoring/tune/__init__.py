"""`opreg tune`: build the tilings that a backend offers, check each, and rank them per shape."""
