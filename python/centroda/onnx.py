"""`CDAClassifier` in ONNX, through skl2onnx. It needs the `onnx` extra."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import guess_numpy_type
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from centroda import CDAClassifier, _core
from centroda._linear.decoding import decoding_of

__all__ = ["register_converter"]


def register_converter() -> None:
    """Teach skl2onnx to convert a `CDAClassifier`, alone or in a pipeline, with any code.

    The graph has the problems' scores, the classes' losses and the link, so its labels and
    probabilities are the model's own. Labels must be text or integers, as ONNX requires.

    Examples
    --------
    >>> import numpy as np
    >>> from skl2onnx import to_onnx
    >>> from centroda import CDAClassifier
    >>> from centroda.onnx import register_converter
    >>> register_converter()
    >>> X = np.float32([[0], [1], [4], [5], [8], [9]])
    >>> model = CDAClassifier().fit(X, [0, 0, 1, 1, 2, 2])
    >>> [output.name for output in to_onnx(model, X, options={"zipmap": False}).graph.output]
    ['label', 'probabilities']
    """
    update_registered_converter(
        CDAClassifier,
        "CentrodaCDAClassifier",
        calculate_linear_classifier_output_shapes,
        _convert,
        options={"zipmap": [True, False, "columns"], "nocl": [True, False]},
    )


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model = operator.raw_operator
    decoding = decoding_of(model)
    given = guess_numpy_type(operator.inputs[0].type)
    # Whole numbers may be too large for arithmetic in float32.
    real = np.dtype(np.float64 if given in (np.float64, np.int64, np.int32) else np.float32)

    def constant(values: Any, dtype: Any = real) -> str:
        array, name = np.asarray(values, dtype), scope.get_unique_variable_name("constant")
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        container.add_initializer(name, kind, array.shape, array.ravel())
        return name

    def node(kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or scope.get_unique_variable_name(kind.lower())
        container.add_node(
            kind, list(inputs), output, name=scope.get_unique_operator_name(kind), **attributes
        )
        return output

    rows = node("Cast", operator.inputs[0].full_name, to=helper.np_dtype_to_tensor_dtype(real))
    scores = node(
        "Add", node("MatMul", rows, constant(model.coef_.T)), constant(decoding.intercept)
    )
    code = model.code_.toarray().T
    of_negatives, of_positives = (
        node("MatMul", node("Relu", side), constant(is_charged / decoding.temperature))
        for side, is_charged in ((scores, code < 0), (node("Neg", scores), code > 0))
    )
    costs = node("Add", of_negatives, of_positives)
    if decoding.tail > 0:
        least = node("GatherElements", costs, node("ArgMin", costs, axis=1), axis=1)
        grown = node("Mul", node("Sub", costs, least), constant(decoding.tail))
        costs = node("Div", node("Log", node("Add", grown, constant(1))), constant(decoding.tail))
    logits = node("Sub", constant(_core.class_offsets(decoding)), costs)

    is_text = isinstance(model.classes_[0], str)
    classes = [label.encode() for label in model.classes_] if is_text else model.classes_
    place = node("ArgMax", logits, axis=1, keepdims=0)
    node(
        "Gather",
        constant(classes, object if is_text else np.int64),
        place,
        output=operator.outputs[0].full_name,
    )
    declared = operator.outputs[1]
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(guess_numpy_type(declared.type)))
    node("Cast", node("Softmax", logits, axis=1), to=kind, output=declared.full_name)
