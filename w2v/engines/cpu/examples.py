"""These kernels turn a piece of the corpus into examples: they subsample, list windows and draw noise words."""

from w2v.corpus.id_file import END
from w2v.engines.cpu.arrays import CENTRE, HIGH, LOW, TARGET, Network, Scratch
from w2v.engines.cpu.hot_rows import HotRows, own_row
from w2v.jit.code import Array, Code, Operand, Place, Value, random_bits


def first_place(network: Network, base: Value) -> Value:
    """Return the index in `words` at which a piece's own words begin."""
    return base + network.window + 2


def subsample(
    code: Code,
    network: Network,
    words: Array,
    hot: HotRows,
    ids: Array,
    start: Value,
    stop: Value,
    seed: Value,
    base: Value,
) -> None:
    """Put the words of ids[start:stop] that stay in `words`, from `first_place` up to words[base].

    Before and after them come up to `window` more from the same lines, and then END.
    """
    state = code.variable(seed)
    low, high = code.variable(first_place(network, base)), code.variable(first_place(network, base))

    def take(at: Value, place: Value) -> Value:
        """Return whether the word stays. It is put in its place either way, which spares a branch."""
        word = ids[at].get()
        words[place] = own_row(word, hot)
        state.set(state * 6364136223846793005 + 1442695040888963407)
        return state >> 33 < network.keep[code.min(word + 1, network.keep.rows - 1)]

    outside = code.variable(start - 1)
    with code.as_long_as(lambda: (low > base + 2) & (ids[outside] != END)):
        low.set(low - take(outside, low - 1))
        outside.add(-1)
    with code.loop(start, stop) as at:
        high.add(take(at, high))
    words[base] = last = high.get()
    outside.set(stop)
    with code.as_long_as(lambda: (high < last + network.window) & (ids[outside] != END)):
        high.add(take(outside, high))
        outside.add(1)
    words[low - 1] = words[high] = END


def list_examples(code: Code, network: Network, scratch: Scratch, centre: Place, last: Value, offset: Value) -> Value:
    """List examples from `centre`, which moves on, up to `last` or until the list is full. Return how many.

    The radius steps through 1..window from a random `offset`. So each word's radius is uniform, as in the C tool,
    but each window grows out of the one before.
    """
    words, examples, window = scratch.words, scratch.examples, network.window
    count, radius = code.variable(0), code.variable((offset + centre) % window)
    line_start, line_stop = code.variable(centre), code.variable(centre)

    def append(low: Value, high: Value) -> None:
        for column, value in {TARGET: words[centre], CENTRE: centre, LOW: low, HIGH: high}.items():
            examples[count, column] = value
        count.add(1)

    with code.as_long_as(lambda: words[line_start - 1] != END):
        line_start.add(-1)
    with code.as_long_as(lambda: (centre < last) & (count + 2 * window < examples.rows)):
        radius.set(code.choose(radius < window, radius + 1, 1) if network.shrinks else window)
        with code.as_long_as(lambda: words[line_stop] != END):
            line_stop.add(1)
        low, high = code.max(line_start, centre - radius), code.min(line_stop - 1, centre + radius)
        with code.when((centre < line_stop) & (low < high)):
            if network.skipgram:
                with code.loop(low, high) as context:
                    append(context, context + 1)
            else:
                append(low, high)
        with code.when(centre == line_stop):
            line_start.set(centre + 1)
            line_stop.set(centre + 1)
        centre.add(1)
    return count.get()


def draw_noise(code: Code, alias: Array, hot: HotRows, seed: Value, count: Operand, out: Array) -> None:
    """Fill `out` with `count` noise words. The table is seldom in the cache, so its rows are prefetched."""

    def slot_of(bits: Value) -> Value:
        return (bits >> 32) * alias.rows >> 32

    with code.loop(0, count) as n:
        alias[slot_of(random_bits(seed, n)), 0].prefetch(to_write=False)
    with code.loop(0, count) as n:
        slot = slot_of(bits := random_bits(seed, n))
        other = alias[slot, 1].get()
        stays = bits & 2**31 - 1 < alias[slot, 0]
        out[n] = own_row(other + (slot - other) * stays, hot)  # with no branch, since it could not be predicted


def context_word(scratch: Scratch, e: Value, c: Value) -> Value:
    """Return example e's context word number c, which runs from LOW up to HIGH."""
    return scratch.words[c + (c >= scratch.examples[e, CENTRE])].get()
