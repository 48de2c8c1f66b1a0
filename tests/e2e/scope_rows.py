"""Reads the answers of `profdb scopes`."""


def with_paths(report):
    """Each row, with its ancestors from the top."""
    path = []
    for row in report["rows"]:
        assert row["depth"] <= len(path)
        del path[row["depth"]:]
        yield row, list(path)
        path.append(row)


def outline(report, column=0):
    """(depth, name, inclusive, exclusive) of each row."""
    return [(row["depth"], row["name"], row["inclusive"][column], row["exclusive"][column]) for row in report["rows"]]


def columns(report, name, side="inclusive"):
    """The values of the first row with this name, by column."""
    row = next(row for row in report["rows"] if row["name"] == name)
    return {metric["name"]: value for metric, value in zip(report["metrics"], row[side])}


def top_rows(profdb, *arguments):
    """(flat, cum) by name."""
    return {row["name"]: (row["flat"], row["cum"]) for row in profdb.json("top", *arguments, "--trim=false")["rows"]}
