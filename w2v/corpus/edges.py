"""This module reads a graph from an edge list or a table. Each row has two nodes, and may have a weight."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.files import Files
from w2v.corpus.options import Reading
from w2v.corpus.sources import Source
from w2v.corpus.token_table import TokenTable
from w2v.corpus.vocabulary import warn_of_lookalikes
from w2v.errors import W2VError, inform, plural, warn
from w2v.io.decoding import split_lines
from w2v.io.tables.cells import cell
from w2v.io.tables.delimited import split_line
from w2v.io.tables.detect import kind_of
from w2v.io.tables.table import Row, Table

_ROLES = [
    re.compile(rf"(?i)({names})([ _.]?(id|node|name))?")
    for names in (
        r"source|src|from|start|head|u|(node|id|user|vertex|protein)[ _]?[1a]",
        r"target|tgt|dst|dest|destination|to|end|tail|v|(node|id|user|vertex|protein)[ _]?[2b]",
        r"weights?|w|value|count|strength|score",
    )
]
_NETWORKX = re.compile(r"\{.*?(?:'weight': ([^,}]+).*)?\}")  # an edge's attributes, as write_edgelist gives them
_LINES = (None, "text", "csv", "tsv")  # the formats in which a header is optional
_SAMPLE, _RUN = 200, 1 << 15  # rows


class Graph(NamedTuple):
    """Node n has the edges from starts[n] up to starts[n + 1], sorted by the node that they lead to."""

    starts: Any
    ends: Any
    shares: Any  # of each node's weight that its edges up to this one have


def read_graph(sources: Sequence[Source], reading: Reading, *, directed: bool) -> tuple[Graph, TokenTable]:
    """Return the graph and the names of its nodes."""
    nodes, pairs, weights, is_weighted = TokenTable(), [np.zeros(0, np.int32)], array("d"), False
    for table in _tables(sources, reading):
        edges = _edges(table, reading)
        while run := list(islice(edges, _RUN)):
            pairs.append(nodes.ids_of([name for edge in run for name in edge[:2]]))
            weights.extend(1.0 if weight is None else weight for _, _, weight in run)
            is_weighted = is_weighted or any(weight is not None for _, _, weight in run)
    warn_of_lookalikes(nodes, "nodes", in_any_case=True)
    a, b = np.concatenate(pairs).reshape(-1, 2).T.astype(np.int64)
    is_walked = (a != b) & (np.array(weights) > 0)
    if not is_walked.any():
        raise W2VError("No edge joins two different nodes. Check the file, and any `field=`.")
    keys, places = np.unique((a << 32 | b)[is_walked], return_inverse=True)
    sums = np.bincount(places, np.array(weights)[is_walked]) if is_weighted else np.ones(len(keys))
    if not directed:  # many files list an edge from both of its ends
        keys, places = np.unique(np.append(keys, (keys & 0xFFFFFFFF) << 32 | keys >> 32), return_inverse=True)
        np.maximum.at(both := np.zeros(len(keys)), places, np.tile(sums, 2))
        sums = both
    owners, ends = keys >> 32, (keys & 0xFFFFFFFF).astype(np.int32)
    kind = f"{'weighted ' * is_weighted}{'directed ' * directed}edge"
    inform(f"The graph has {plural(nodes.size, 'node')} and {plural(len(keys) // (2 - directed), kind)}.")
    if alone := nodes.size - len(np.union1d(owners, ends)):
        warn(f"Found {plural(alone, 'node')} with no edge to another. Such a node's vector means nothing.")
    running = (sums / np.bincount(owners, sums)[owners]).cumsum()
    starts = np.append(0, np.bincount(owners, minlength=nodes.size).cumsum())
    return Graph(starts, ends, (running - np.append(0, running)[starts[owners]]).astype(np.float32)), nodes


def _tables(sources: Sequence[Source], reading: Reading) -> Iterator[Table]:
    """Yield each source as a table. Only `field=`, or the file's own format, is proof that it has a header."""
    for source in sources:
        if source.held and not isinstance(source.held, Table):
            rows = (
                edge if isinstance(edge, Iterable) and not isinstance(edge, str) else [edge] for edge in source.held
            )
            yield _table_of("The list", enumerate(([cell(value) for value in row] for row in rows), 1))
            continue
        is_lines = not (reading.field or source.held) and (reading.format or kind_of(str(source.path))) in _LINES
        own = replace(reading, format="text") if is_lines else replace(reading, field=reading.field or ("1",))
        for file in Files([source], own):
            content = file.content
            yield content if isinstance(content, Table) else _table_of(file.name, _rows(content, file.name))


def _rows(blocks: Iterator[bytes], name: str) -> Iterator[Row]:
    """Split the lines that are no comments, by the delimiter of the first ones."""
    filled = (pair for pair in enumerate(split_lines(blocks, name), 1) if pair[1].strip(" \t,;"))
    start = list(islice(filled, _SAMPLE))
    has_tags = any(re.search(r"\S[\s,;|]+#\w", line) for _, line in start)  # then a first node may be a hashtag too
    comment = re.compile(r"\s*(#(?!\w)|%|//)" if has_tags else r"\s*(#|%|//)")
    lines = (pair for pair in chain(start, filled) if not comment.match(pair[1]))
    head = list(islice(lines, _SAMPLE))
    sample = [line.partition("{")[0] for _, line in head]
    delimiter = next((mark for mark in "\t,;|" if 2 * sum(mark in line for line in sample) > len(sample)), " ")
    for number, line in chain(head, lines):
        if line.count('"') % 2 and re.search(r'(^|[,;])"', line):
            raise W2VError(f"{name}, line {number}: a quote is not closed. A node's name must be on one line.")
        attributes = line.rstrip().endswith("}") and _NETWORKX.search(line)
        cells = split_line(line[: attributes.start()] if attributes else line, delimiter)
        yield number, [*cells[:2], attributes[1] or ""] if attributes else cells


def _table_of(name: str, rows: Iterator[Row]) -> Table:
    """Make a table of rows whose first may be a header, which may stand under a title."""
    head = list(islice(rows, _SAMPLE))
    for at, (_, cells) in enumerate(head[:3]):
        if all(any(role.fullmatch(text.strip()) for text in cells) for role in _ROLES[:2]) and len("".join(cells)) > 3:
            return Table(name, [text.strip() for text in cells], chain(head[at + 1 :], rows))
    # A first row without digits is a header too, if some column has them in all the other rows.
    first, rest = head[0][1] if head else [], [cells for _, cells in head[1:]]
    for at, title in enumerate(first[:3]):
        has_digits = [bool(re.search(r"\d", "".join(cells[at : at + 1]))) for cells in (first, *rest)]
        if title.strip() and len(first) > 1 and rest and not has_digits[0] and all(has_digits[1:]):
            inform(f"{name}: its first row is taken for a header: {', '.join(first)[:80]}.")
            return Table(name, [text.strip() for text in first], chain(head[1:], rows))
    return Table(name, ["1", "2", "weight"], chain(head, rows))


def _edges(table: Table, reading: Reading) -> Iterator[tuple[str, str, float | None]]:
    a, b, *weight = _columns(table, reading)
    spell, missing, width = reading.spell_id, {"", *reading.error_cells}, max(a, b, *weight) + 1
    for line, cells in table.rows:
        cells = cells if len(cells) >= width else [*cells, *[""] * width]
        source, target = spell(cells[a]), spell(cells[b])
        if source in missing or target in missing:
            found = (source or target)[:60]
            raise W2VError(f"{table.place(line)}: an edge needs two nodes, but this has only {found!r}. Fix that row.")
        yield source, target, _weight(cells[weight[0]], table, line) if weight and cells[weight[0]].strip() else None


def _columns(table: Table, reading: Reading) -> list[int]:
    """Return the columns of the two nodes, and that of any weight."""
    if reading.field:
        if len(names := table.split_names(reading.field)) not in (2, 3):
            raise W2VError("With `edges=True`, give `field=` the columns of the two nodes, and then any of weights.")
        return list(map(table.column, names))
    found = [[at for at, name in enumerate(table.header) if role.fullmatch(name)][:1] for role in _ROLES]
    if len(table.header) < 2:
        raise W2VError(f"{table.name} has only one column, but an edge needs two nodes. Check the file.")
    columns = [*(found[0] + found[1] if found[0] and found[1] else [0, 1]), *found[2]]
    if len(set(columns)) < len(columns):
        raise W2VError(f"{table.name} has the columns {table.fields}, but an edge needs two nodes. Check the file.")
    if others := [name for at, name in enumerate(table.header) if at not in columns]:
        used = ", ".join(table.header[at] for at in columns)
        inform(f"{table.name}: read the columns {used}, and not {', '.join(others[:5])}. `field=` can name others.")
    return columns


def _weight(text: str, table: Table, line: int) -> float:
    try:
        weight = float(text.replace(",", ".") if re.fullmatch(r"\s*\d+,(\d\d?|\d{4,})\s*", text) else text)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise W2VError(
            f"{table.place(line)}: a weight must be a number of 0 or more, not {text[:60]!r}. "
            "Fix that row, or choose the columns with `field=`."
        )
    return weight
