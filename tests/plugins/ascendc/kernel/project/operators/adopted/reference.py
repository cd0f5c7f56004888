import numpy as np


def adopted(x, dtype_attr):
    return x * x + np.sqrt(x[0]) * 0.5
