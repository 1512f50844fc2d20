"""Split bytes into tokens, and number them in order of first appearance, with a compiled hash table."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.id_file import DROP, END
from w2v.io.tables.packed import PackedColumn
from w2v.jit.code import Array, Code, Place, Value
from w2v.jit.tracing import traced
from w2v.model.words import Words
from w2v.support.threads import in_parallel
from w2v.text.splitting import BREAK, GAP

_PAD = bytes(16)  # keys are read 16 bytes at a time
_PREFETCHED = 64  # tokens whose slots are fetched together
LOW, HIGH, TOKEN = range(3)  # the columns of a slot: two words of key, and the token's id + 1
_FACTORS = -0x61C8864680B583EB, -0x3D4D51C2D82B14B1, -0x2917014799A6026D  # odd, with well-mixed bits


def _classes(gaps: bytes, line_end: bytes) -> np.ndarray:
    """Return the class of each byte: bit 0 is set if it ends a token, and bit 1 if it ends a line too."""
    classes = np.zeros(256, np.uint8)
    classes[list(gaps)], classes[list(line_end)] = 1, 3
    return classes


TEXT = _classes(b" \t\v\f\r", b"\n")
TOKENS = _classes(GAP, BREAK)


def pack(tokens: Iterable[str]) -> bytes:
    """Return tokens as UTF-8, separated by GAP."""
    if isinstance(tokens, Words):
        return np.insert(tokens.data, tokens.offsets[1:-1], GAP[0]).tobytes()
    return GAP.join(map(str.encode, tokens))


class TokenTable:
    """This table gives each distinct token an id, and stores its bytes."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros((1 << 12, 3), np.int64)
        self._bytes = np.zeros(1 << 12, np.uint8)  # every token, each followed by GAP
        self._offsets = np.zeros(len(self._slots) // 2 + 1, np.int64)

    @property
    def bytes_held(self) -> int:
        return int(self._offsets[self.size])

    def intern(self, data: bytes, classes: np.ndarray) -> np.ndarray:
        """Return the id of each token, adding new ones, and END for each line end. `data` must end between tokens."""
        text = _Block.of(data, classes)
        self._bytes = grown(self._bytes, self.bytes_held + len(text.data))
        state = np.array([0, 0, self.size], np.int64)
        while True:
            look_up(self._arrays(), text, state, self._bytes, True)
            done, written, self.size = state.tolist()
            if done == len(text.cuts) - 1:
                return text.ids[:written]
            old, self._slots = self._slots, np.zeros((2 * len(self._slots), 3), np.int64)
            self._offsets = grown(self._offsets, len(self._slots) // 2 + 1)
            rehash(old, self._slots)

    def intern_all(self, blocks: list[bytes], classes: np.ndarray) -> list[np.ndarray]:
        """Return what `intern` would for each block in turn. A thread for each block looks up the known tokens."""
        if len(blocks) == 1:
            return [self.intern(blocks[0], classes)]

        def known(data: bytes) -> tuple[np.ndarray, np.ndarray, bytes]:
            text, state, new = _Block.of(data, classes), np.zeros(3, np.int64), np.empty(len(data), np.uint8)
            look_up(self._arrays(), text, state, new, False)
            ids = text.ids[: state[1]]
            return ids, np.flatnonzero(ids == DROP), new[: state[2]].tobytes()

        found = in_parallel(known, blocks, len(blocks))
        for ids, places, new in found:
            ids[places] = self.intern(new, TOKENS)
        return [ids for ids, _, _ in found]

    def _arrays(self) -> "_Arrays":
        return _Arrays(self._slots, self._bytes, self._offsets)

    def ids_of(self, tokens: Iterable[str]) -> np.ndarray:
        """Return the id of each string, adding new ones.

        Broken UTF-8 from another tool's file gets an id of its own.
        """
        if isinstance(tokens, Words):
            runs = (self.intern(pack(run) + GAP, TOKENS) for run in tokens.runs())
            return np.concatenate([np.zeros(0, np.int32), *runs])
        if isinstance(tokens, PackedColumn):
            return self.intern(tokens.data.replace(b"\n", GAP), TOKENS)
        tokens = list(tokens)
        if (text := "\0".join([*tokens, ""])).count("\0") == len(tokens):  # then they can be encoded at once
            return self.intern(text.encode(errors="surrogatepass").replace(b"\0", GAP), TOKENS)
        return self.intern(GAP.join([token.encode(errors="surrogatepass") for token in tokens]) + GAP, TOKENS)

    def since(self, first: int, stop: int | None = None) -> bytes:
        """Return the tokens from id `first` up to `stop`, each followed by GAP."""
        return self._bytes[self._offsets[first] : self._offsets[stop or self.size]].tobytes()

    def lengths(self) -> np.ndarray:
        return np.diff(self._offsets[: self.size + 1]) - 1

    def tokens(self, ids: np.ndarray) -> list[str]:
        data, starts, stops = self._bytes.data, self._offsets[ids].tolist(), (self._offsets[ids + 1] - 1).tolist()
        return [str(data[start:stop], "utf-8") for start, stop in zip(starts, stops, strict=True)]

    def packed(self, ids: np.ndarray) -> Words:
        """Return the tokens of some ids, with no Python object for each."""
        lengths = self.lengths()[ids]
        offsets = np.append(0, lengths.cumsum())
        data, shifts = np.empty(offsets[-1], np.uint8), self._offsets[ids] - offsets[:-1]
        for first in range(0, len(ids), 1 << 14):
            run = slice(first, first + (1 << 14))
            places = offsets[first] + np.arange(lengths[run].sum())
            data[places] = self._bytes[places + shifts[run].repeat(lengths[run])]
        return Words(data, offsets)

    def spelled(self, ids: np.ndarray) -> Iterator[bytes]:
        """Undo `intern`: yield blocks of the tokens, each followed by GAP, with a BREAK for each END."""
        step = max(1, min(1 << 16, (1 << 20) * self.size // max(1, self.bytes_held)))
        for some in np.split(ids, range(step, len(ids), step)):
            data = np.empty((self._offsets[some + 1] - self._offsets[np.maximum(some, 0)]).sum() + len(some), np.uint8)
            yield data[: _spell(self._arrays(), some, data)].tobytes()

    def subset(self, keep: np.ndarray) -> "TokenTable":
        """Return a new table of the tokens where `keep` is true, in the same order."""
        table = TokenTable()
        for first in range(0, self.size, 1 << 16):
            offsets = self._offsets[first : min(first + (1 << 16), self.size) + 1]
            chosen = np.repeat(keep[first : first + len(offsets) - 1], np.diff(offsets))
            table.intern(self._bytes[offsets[0] : offsets[-1]][chosen].tobytes(), TOKENS)
        return table


def grown(array: np.ndarray, size: int) -> np.ndarray:
    """Return an array of at least `size` items: this one, or a longer copy that is padded with zeros."""
    if size <= len(array):
        return array
    larger = np.zeros(max(size, 2 * len(array) - 1), array.dtype)
    larger[: len(array)] = array
    return larger


class _Arrays(NamedTuple):
    """These are a table's arrays, as compiled code takes them."""

    slots: Any
    stored: Any  # every token's bytes, each followed by 255
    offsets: Any


class _Block(NamedTuple):
    """This is a block of text, with the working arrays that `look_up` needs for it."""

    data: Any
    classes: Any
    cuts: Any
    keys: Any
    ids: Any

    @classmethod
    def of(cls, data: bytes, classes: np.ndarray) -> "_Block":
        array, cuts = np.frombuffer(data + _PAD, np.uint8), np.empty(len(data) + 2, np.int32)
        size = find_cuts(array, len(data), classes, cuts)
        return cls(array, classes, cuts[:size], np.empty((_PREFETCHED, 3), np.int64), np.empty(2 * size, np.int32))


@traced
def find_cuts(code: Code, data: Array, size: Value, classes: Array, cuts: Array) -> Value:
    """Write the position of each gap and line end to `cuts`. It has no branch, since word lengths are unpredictable."""
    cuts[0], count = -1, code.variable(1)
    with code.loop(0, size) as at:
        cuts[count] = at
        count.add(classes[data[at]] & 1)
    return count


@traced
def look_up(code: Code, table: _Arrays, text: _Block, state: Array, new: Array, adds: bool) -> None:
    """Write the id of each token between the cuts. If it `adds` new tokens, it stops when the table is half full.

    Otherwise new tokens get DROP, and are copied to `new`. `state` holds how many tokens are done, how many ids are
    written, and how many tokens the table has, or else how many bytes `new` has.
    """
    (data, classes, cuts, keys, ids), slots = text, table.slots
    done, written, size = (code.variable(state[n]) for n in range(3))
    with code.as_long_as(lambda: done < cuts.rows - 1):
        if adds:
            code.break_if(size + _PREFETCHED > slots.rows // 2)
        batch = code.min(cuts.rows - 1 - done, _PREFETCHED)
        with code.loop(0, batch) as k:
            low, high = _key(code, data, cuts[done + k] + 1, cuts[done + k + 1].get())
            keys[k, 0], keys[k, 1], keys[k, 2] = low, high, (home := _home_slot(low, high, slots))
            slots[home, 0].prefetch()
        with code.loop(0, batch) as k:
            start, stop = cuts[done + k] + 1, cuts[done + k + 1].get()
            low, high, slot = keys[k, 0].get(), keys[k, 1].get(), code.variable(keys[k, 2])
            with code.when(stop > start), code.forever():
                with code.when(slots[slot, TOKEN] == 0):
                    if adds:
                        _append(code, table, size, data, start, stop)
                        slots[slot, LOW], slots[slot, HIGH], slots[slot, TOKEN] = low, high, size
                    else:
                        size.set(_copy(code, data, start, stop, new, size.get()))
                        ids[written] = DROP
                        code.break_if(ids[written] == DROP)
                ids[written] = token = slots[slot, TOKEN] - 1
                with code.when((slots[slot, LOW] == low) & (slots[slot, HIGH] == high)):
                    code.break_if(stop - start < 16)  # then the key is the token itself
                    code.break_if(_is_same_token(code, table, token, data, start, stop - start))
                slot.set(slot + 1 & slots.rows - 1)
            written.add(stop > start)
            ids[written] = END
            written.add(classes[data[stop]] >> 1)
        done.add(batch)
    state[0], state[1], state[2] = done, written, size


@traced
def rehash(code: Code, old: Array, slots: Array) -> None:
    with code.loop(0, old.rows) as at, code.when(old[at, TOKEN] != 0):
        slot = code.variable(_home_slot(old[at, LOW], old[at, HIGH], slots))
        with code.as_long_as(lambda: slots[slot, TOKEN] != 0):
            slot.set(slot + 1 & slots.rows - 1)
        for column in (LOW, HIGH, TOKEN):
            slots[slot, column] = old[at, column]


@traced
def _spell(code: Code, table: _Arrays, ids: Array, out: Array) -> Value:
    size = code.variable(0)
    with code.loop(0, ids.rows) as at:
        token = ids[at].get()
        with code.when(token == END):
            out[size] = BREAK[0]
            size.add(1)
        with code.when(token != END):
            size.set(
                _copy(code, table.stored, table.offsets[token].get(), table.offsets[token + 1] - 1, out, size.get())
            )
    return size


def _home_slot(low: Value, high: Value, slots: Array) -> Value:
    mixed = (low ^ high * _FACTORS[1]) * _FACTORS[0]
    return (mixed ^ mixed >> 32) * _FACTORS[2] >> 32 & slots.rows - 1


def _key(code: Code, data: Array, start: Value, stop: Value) -> tuple[Value, Value]:
    """Return a token's 16-byte key: its own bytes and length if it has up to 15, or a hash whose top byte is 255."""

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


def _is_same_token(code: Code, table: _Arrays, token: Value, data: Array, start: Value, length: Value) -> Value:
    first = table.offsets[token].get()
    differ = code.variable(table.offsets[token + 1] - first - 1 ^ length)
    with code.when(differ == 0), code.loop(8, length, 8) as at:
        step = code.min(at, length - 8)
        differ.set(differ | data[start + step].eight_bytes() ^ table.stored[first + step].eight_bytes())
    return differ == 0


def _append(code: Code, table: _Arrays, size: Place, data: Array, start: Value, stop: Value) -> None:
    end = _copy(code, data, start, stop, table.stored, table.offsets[size].get())
    size.add(1)
    table.offsets[size] = end


def _copy(code: Code, data: Array, start: Value, stop: Value, out: Array, first: Value) -> Value:
    """Copy a token and then GAP to `out`, starting at `first`. Return where they end."""
    with code.loop(start, stop) as at:
        out[first - start + at] = data[at]
    out[first - start + stop] = GAP[0]
    return first - start + stop + 1
