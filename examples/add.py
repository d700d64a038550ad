"""A solution to grade: runmoat run --grade examples/add.json examples/add.py"""


def add(a: int, b: int) -> int:
    return a + b
