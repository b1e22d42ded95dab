"""A time counts only if the rows are the peer's."""

import polars as pl


def fingerprint(rows):
    """Of a Polars frame or an Arrow table, whatever the order of its rows and columns."""
    frame = rows if isinstance(rows, pl.DataFrame) else pl.from_arrow(rows, rechunk=False)
    names = sorted(frame.columns)
    return names, frame.height, int(frame.select(names).hash_rows().to_numpy().sum())


def assert_same_rows(got, expected):
    """Either may be a fingerprint already, so that two large results need not be held at once."""
    got, expected = (x if isinstance(x, tuple) else fingerprint(x) for x in (got, expected))
    if got != expected:
        raise AssertionError(f"the columns, count and hash of the rows are {got}, not {expected}")
