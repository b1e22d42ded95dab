"""Upserts done by hand in Polars: a plain file for each, with no sort, flush or transaction."""

import polars as pl

ROW = "_row"


def write_files(directory, frames):
    paths = [directory / f"{number:03}.parquet" for number in range(len(frames))]
    for frame, path in zip(frames, paths):
        frame.write_parquet(path, compression="snappy")
    return paths


def _keys_then_files(paths, key):
    keys = pl.scan_parquet(paths).select(key).with_row_index(ROW).collect()
    winners = keys.lazy().group_by(key).agg(pl.col(ROW).max()).select(ROW).collect()[ROW]
    wanted = pl.repeat(False, keys.height, eager=True).scatter(winners, True)
    del keys
    parts, start = [], 0
    for frame in map(pl.read_parquet, paths):
        parts.append(frame.filter(wanted.slice(start, frame.height)))
        start += frame.height
    return pl.concat(parts, rechunk=False)


def _anti_join(paths, key):
    updates = pl.scan_parquet(paths[1:]).unique(key, keep="last").collect()
    kept = pl.scan_parquet(paths[0]).join(updates.lazy().select(key), on=key, how="anti")
    return pl.concat([kept.collect(engine="streaming"), updates], rechunk=False)


def last_row_wins(paths, key):
    """The ways to read it, for Bench.fastest."""
    return {
        "Polars, keys first": lambda: _keys_then_files(paths, key),
        "Polars, anti join": lambda: _anti_join(paths, key),
    }


def sum_and_last_non_null(paths, key, summed):
    merged = pl.scan_parquet(paths).group_by(key)
    merged = merged.agg(pl.col(summed).sum(), pl.exclude(summed).last(ignore_nulls=True))
    return in_each_engine(merged)


def in_each_engine(query):
    return {
        "Polars": lambda: query.collect(engine="in-memory"),
        "Polars, streaming": lambda: query.collect(engine="streaming"),
    }
