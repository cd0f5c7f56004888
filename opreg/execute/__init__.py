"""Runs one step: if it is out of date, from the cache if it can, and here, behind a launcher or on Dask."""
