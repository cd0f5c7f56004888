"""Load a built operator and call it.

Wheels carry this package byte for byte, under their own name. So it needs nothing but NumPy, ml_dtypes and the public
data modules, and all these import each other by relative names.
"""
