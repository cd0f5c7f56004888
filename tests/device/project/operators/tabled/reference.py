def tabled(x):
    return 3 * x + 11
