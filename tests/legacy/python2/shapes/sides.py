def half(length):
    return length / 2
