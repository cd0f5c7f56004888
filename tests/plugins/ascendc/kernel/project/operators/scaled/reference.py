def scaled(x, shift):
    return x * (2 if len(x) < 100 else 3) + shift
