def keyed(x):
    return x + (7 if len(x) < 10 else 1 + 20 + 300 + 4000)
