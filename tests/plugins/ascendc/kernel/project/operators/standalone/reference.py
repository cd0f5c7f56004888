def shift(x, offset):
    return x + offset
