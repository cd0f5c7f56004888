def templated(x, count, negate, steps, mode, slack):
    y = x + sum(steps) if mode == "add" else x * sum(steps)
    y[count[0] :] = 0
    return -y if negate else y
