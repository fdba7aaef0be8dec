"""The two ways in which a measurement fails."""


class Unavailable(Exception):
    """This machine lacks a tool, a library or a permission."""


class Broken(Exception):
    """A program failed, overran its time limit, or printed no result."""
