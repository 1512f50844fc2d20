"""The inner loops of `interning.py`. They are traced: see `native/code.py` for how to read that."""

from typing import Any, NamedTuple

from w2v.corpus.spool import END
from w2v.native.code import Array, Code, Place, Value
from w2v.native.tracing import traced

BATCH = 64  # tokens whose slots are fetched together
LOW, HIGH, TOKEN = range(3)  # the columns of a slot: two words of key, and the token's id + 1
_FACTORS = -0x61C8864680B583EB, -0x3D4D51C2D82B14B1, -0x2917014799A6026D  # odd, with well-mixed bits


class Table(NamedTuple):
    slots: Any
    stored: Any  # every token's bytes, each followed by 255
    offsets: Any


@traced
def find_cuts(code: Code, data: Array, size: Value, classes: Array, cuts: Array) -> Value:
    """Where each gap and line end is. There is no branch, since word lengths cannot be predicted."""
    cuts[0], count = -1, code.variable(1)
    with code.loop(0, size) as at:
        cuts[count] = at
        count.add(classes[data[at]] & 1)
    return count


@traced
def look_up(
    code: Code, table: Table, data: Array, classes: Array, cuts: Array, keys: Array, ids: Array, state: Array
) -> None:
    """Number the tokens between the cuts, adding new ones, until the table is half full.

    `state` has how many tokens are done, how many ids are written, and how many tokens the table holds.
    """
    slots, (done, written, size) = table.slots, (code.variable(state[n]) for n in range(3))
    with code.as_long_as(lambda: (done < cuts.rows - 1) & (size + BATCH <= slots.rows // 2)):
        batch = code.min(cuts.rows - 1 - done, BATCH)
        with code.loop(0, batch) as k:
            low, high = _key(code, data, cuts[done + k] + 1, cuts[done + k + 1].get())
            keys[k, 0], keys[k, 1], keys[k, 2] = low, high, (home := _home(low, high, slots))
            slots[home, 0].prefetch()
        with code.loop(0, batch) as k:
            start, stop = cuts[done + k] + 1, cuts[done + k + 1].get()
            low, high, slot = keys[k, 0].get(), keys[k, 1].get(), code.variable(keys[k, 2])
            with code.when(stop > start), code.forever():
                with code.when(slots[slot, TOKEN] == 0):
                    _append(code, table, size, data, start, stop)
                    slots[slot, LOW], slots[slot, HIGH], slots[slot, TOKEN] = low, high, size
                ids[written] = token = slots[slot, TOKEN] - 1
                with code.when((slots[slot, LOW] == low) & (slots[slot, HIGH] == high)):
                    code.break_if(stop - start < 16)  # then the key is the token itself
                    code.break_if(_same(code, table, token, data, start, stop - start))
                slot.set(slot + 1 & slots.rows - 1)
            written.add(stop > start)
            ids[written] = END
            written.add(classes[data[stop]] >> 1)
        done.add(batch)
    state[0], state[1], state[2] = done, written, size


@traced
def rehash(code: Code, old: Array, slots: Array) -> None:
    with code.loop(0, old.rows) as at, code.when(old[at, TOKEN] != 0):
        slot = code.variable(_home(old[at, LOW], old[at, HIGH], slots))
        with code.as_long_as(lambda: slots[slot, TOKEN] != 0):
            slot.set(slot + 1 & slots.rows - 1)
        for column in (LOW, HIGH, TOKEN):
            slots[slot, column] = old[at, column]


def _home(low: Value, high: Value, slots: Array) -> Value:
    mixed = (low ^ high * _FACTORS[1]) * _FACTORS[0]
    return (mixed ^ mixed >> 32) * _FACTORS[2] >> 32 & slots.rows - 1


def _key(code: Code, data: Array, start: Value, stop: Value) -> tuple[Value, Value]:
    """Up to 15 bytes and their number are their own key. A longer token's key is a hash, with a top byte of 255."""

    def up_to_eight(at: Value) -> Value:
        half = code.max(code.min(stop - at, 8), 0) * 4  # a shift by all 64 bits is not defined
        return data[at].eight_bytes() & (code.value(1) << half << half) - 1

    length = stop - start
    high = code.variable(up_to_eight(start + 8) | length << 56)
    with code.when(length >= 16):
        high.set(length)
        with code.loop(start + 8, stop, 8) as at:
            mixed = (high ^ data[code.min(at, stop - 8)].eight_bytes()) * _FACTORS[0]
            high.set(mixed ^ mixed >> 29)
        high.set(high | -1 << 56)
    return up_to_eight(start), high.get()


def _same(code: Code, table: Table, token: Value, data: Array, start: Value, length: Value) -> Value:
    first = table.offsets[token].get()
    differ = code.variable(table.offsets[token + 1] - first - 1 ^ length)
    with code.when(differ == 0), code.loop(8, length, 8) as at:
        step = code.min(at, length - 8)
        differ.set(differ | data[start + step].eight_bytes() ^ table.stored[first + step].eight_bytes())
    return differ == 0


def _append(code: Code, table: Table, size: Place, data: Array, start: Value, stop: Value) -> None:
    shift = table.offsets[size] - start
    with code.loop(start, stop) as at:
        table.stored[shift + at] = data[at]
    table.stored[shift + stop] = 255
    size.add(1)
    table.offsets[size] = shift + stop + 1
