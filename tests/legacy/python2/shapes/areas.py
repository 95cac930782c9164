import os, sides
from sides import half


def of(width, height):
    return half(width) * sides.half(height)


if __name__ == "__main__":
    print(of(5, 5))
