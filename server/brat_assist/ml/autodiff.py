"""Automatic differentiation of numpy code, by `autograd`.

In training, a forward function receives traced arrays in place of its weights. These support operators, ufuncs such
as `np.tanh`, methods such as `reshape` and `sum`, and the functions of `ml.layers` and `ml.losses`, but not item
assignment. For any other numpy function, use `get_namespace`. Inference runs the same code on plain arrays, and
never imports `autograd`.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial, wraps
from typing import Any, Concatenate

import numpy as np
from numpy.typing import NDArray

Tensor = Any  # a numpy array or scalar, which may be traced
Backward = Callable[[NDArray[Any]], NDArray[Any]]  # maps the gradient of an output to that of the input


def is_traced(array: Tensor) -> bool:
    return not isinstance(array, np.ndarray | np.generic)


def get_namespace(*arrays: Tensor) -> Any:
    """Return the module `autograd.numpy` if any of `arrays` is traced, and `numpy` otherwise."""
    return next((array.__array_namespace__() for array in arrays if is_traced(array)), np)


def stop_gradient(array: Tensor) -> NDArray[Any]:
    """Return the value of `array` as a plain array, which differentiation treats as a constant."""
    if is_traced(array):
        from autograd.tracer import getval

        array = getval(array)
    return np.asarray(array)


def define_primitive[**P](
    function: Callable[Concatenate[Any, P], tuple[Any, Backward]],
) -> Callable[Concatenate[Tensor, P], Tensor]:
    """Make `function` one differentiable operation on its first argument. Its other arguments are constants.

    `function` receives a plain array, and returns its output and a `Backward` function. Callers get the output.
    """

    @wraps(function)
    def call_primitive(array: Tensor, /, *args: P.args, **kwargs: P.kwargs) -> Tensor:
        if not is_traced(array):
            return function(array, *args, **kwargs)[0]
        value = stop_gradient(array)
        output, backward = function(value, *args, **kwargs)
        # The cast keeps a float64 loss from making the whole backward pass float64.
        return _get_recorder()(array, output, lambda gradient: np.asarray(backward(gradient), value.dtype))

    return call_primitive


def compute_gradients(
    compute_loss: Callable[[list[Tensor]], Tensor], weights: Sequence[NDArray[Any]]
) -> tuple[float, dict[int, NDArray[Any]]]:
    """Return `compute_loss(weights)`, and its gradient for each array that it depends on, by index in `weights`."""
    from autograd import value_and_grad

    gradients = {}

    def store_gradient(index: int, gradient: NDArray[Any]) -> float:
        gradients[index] = gradient
        return 0.0

    # Tracing `weights` as a list would make autograd allocate and add arrays of zeros at every step.
    def trace_loss(root: Tensor) -> Tensor:
        record = _get_recorder()
        return compute_loss(
            [record(root, array, partial(store_gradient, index)) for index, array in enumerate(weights)]
        )

    loss, _ = value_and_grad(trace_loss)(0.0)
    return float(loss), gradients


@cache
def _get_recorder() -> Any:
    """Return the autograd primitive that adds `output` to the trace of `source`, with `backward` as its gradient."""
    from autograd.extend import defvjp, primitive

    recorder = primitive(lambda source, output, backward: output)
    defvjp(recorder, lambda result, source, output, backward: backward)
    return recorder
