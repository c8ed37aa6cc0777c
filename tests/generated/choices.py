"""The random choices behind a program."""


class Choices:
    def __init__(self, random):
        self.random = random

    def number(self, lowest, highest):
        return lowest + int(self.random.random() * (highest - lowest + 1))

    def pick(self, *options):
        return self.among(options)

    def among(self, options):
        if not len(options):
            raise NoCandidate
        return options[self.number(0, len(options) - 1)]

    def one_in(self, count):
        return self.number(1, count) == count

    def some(self, options, most):
        """From one to `most` different options, in any order."""
        left = list(options)
        if not left:
            raise NoCandidate
        return [left.pop(self.number(0, len(left) - 1)) for _ in range(self.number(1, min(most, len(left))))]

    def keywords(self, **options):
        """The text of some keyword arguments, each with a leading comma. Each is left out half the time."""
        return "".join(
            f", {name}={self.among(values)!r}" for name, values in options.items() if self.one_in(2)
        )


class NoCandidate(Exception):
    """The frame has no column of the kind that a step needs."""


class InPlace(str):
    """The text of a statement that changes its frame, where other steps give that of a value."""
