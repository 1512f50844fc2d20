"""SigmoidWithLoss, for a vector of scores."""

import numpy as np

from w2v.engines.cpu.arrays import Scratch
from w2v.jit.code import Code, Value
from w2v.jit.simd import LANES, Row, exp, splat, split_power


def sigmoid_with_loss(code: Code, scratch: Scratch, dots: Value, sign: Value, counted: Value, rate: Value) -> Value:
    """With z = sign * dot, add log(1 + exp(z)) to the loss, and return g = -sign * rate * sigmoid(z).

    The sign is -1 for a target and +1 for a negative. The loss is kept as a product, which saves the logarithms.
    """
    odds = code.choose(counted, exp(code, sign * dots), 0)
    whole, loss = odds + 1, Row(scratch.loss, 0)
    fraction, power = split_power(loss[0] * whole)
    loss[0].set(fraction)
    loss[1].add(power)
    return odds * (sign * splat(rate * -1)) / whole


def start_loss(scratch: Scratch) -> None:
    scratch.loss[0, :LANES], scratch.loss[0, LANES:] = 1, 0


def read_loss(scratch: Scratch) -> float:
    fractions, powers = scratch.loss.reshape(2, LANES).astype(np.float64)
    return float(np.log(fractions.prod()) + powers.sum() * np.log(2))
