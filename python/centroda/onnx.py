"""The linear classifiers in ONNX, through skl2onnx. It needs the `onnx` extra."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import guess_numpy_type
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from skl2onnx.operator_converters.linear_classifier import convert_sklearn_linear_classifier

from centroda import CDAClassifier, LogisticCDAClassifier, _core, linear_model
from centroda._linear.decoding import decoding_of

__all__ = ["register_converter"]


def register_converter() -> None:
    """Teach skl2onnx to convert centroda's linear classifiers, alone or in a pipeline.

    They are `CDAClassifier` with any code, `LogisticCDAClassifier`, and the two classes of
    `centroda.linear_model`. The graph's labels and probabilities are the model's own. Labels must
    be text or integers, as ONNX requires. A multi-label model needs the option `zipmap=False`.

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
    options = {"zipmap": [True, False, "columns"], "nocl": [True, False]}
    shapes = calculate_linear_classifier_output_shapes
    update_registered_converter(
        CDAClassifier, "CentrodaCDAClassifier", shapes, _convert_cda, options=options
    )
    update_registered_converter(
        LogisticCDAClassifier,
        "CentrodaLogistic",
        _logistic_shapes,
        _convert_logistic,
        options=options,
    )
    # skl2onnx knows a model by its exact type, so it must be told of these subclasses.
    options |= {"raw_scores": [True, False], "output_class_labels": [False, True]}
    for name in linear_model.__all__:
        update_registered_converter(
            getattr(linear_model, name),
            f"Centroda{name}",
            shapes,
            convert_sklearn_linear_classifier,
            options=options,
        )


class _Graph:
    """Adds one model's nodes. A value is known by its name."""

    def __init__(self, scope: Any, operator: Any, container: Any) -> None:
        self._scope, self._operator, self._container = scope, operator, container
        given = guess_numpy_type(operator.inputs[0].type)
        # Whole numbers may be too large for arithmetic in float32.
        self._real = np.float64 if given in (np.float64, np.int64, np.int32) else np.float32

    def constant(self, values: Any, dtype: Any = None) -> str:
        array = np.asarray(values, dtype or self._real)
        name = self._scope.get_unique_variable_name("constant")
        self._container.add_initializer(name, _tensor_type(array.dtype), array.shape, array.ravel())
        return name

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or self._scope.get_unique_variable_name(kind.lower())
        name = self._scope.get_unique_operator_name(kind)
        self._container.add_node(kind, list(inputs), output, name=name, **attributes)
        return output

    def scores(self, coef: Any, intercept: Any) -> str:
        rows = self.node("Cast", self._operator.inputs[0].full_name, to=_tensor_type(self._real))
        return self.node(
            "Add", self.node("MatMul", rows, self.constant(coef.T)), self.constant(intercept)
        )

    def give(self, place: int, value: str, dtype: Any = None) -> None:
        declared = self._operator.outputs[place]
        kind = _tensor_type(dtype or guess_numpy_type(declared.type))
        self.node("Cast", value, to=kind, output=declared.full_name)

    def give_classes(self, classes: Any, logits: str) -> None:
        is_text = isinstance(classes[0], str)
        names = [label.encode() for label in classes] if is_text else classes
        self.node(
            "Gather",
            self.constant(names, object if is_text else np.int64),
            self.node("ArgMax", logits, axis=1, keepdims=0),
            output=self._operator.outputs[0].full_name,
        )
        self.give(1, self.node("Softmax", logits, axis=1))


def _tensor_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _convert_cda(scope: Any, operator: Any, container: Any) -> None:
    """The problems' scores, the classes' losses, and the link."""
    model, graph = operator.raw_operator, _Graph(scope, operator, container)
    decoding, node, constant = decoding_of(model), graph.node, graph.constant
    scores = graph.scores(model.coef_, decoding.intercept)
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
    graph.give_classes(model.classes_, logits)


def _logistic_shapes(operator: Any) -> None:
    calculate_linear_classifier_output_shapes(operator)
    if operator.raw_operator.multi_label_:
        shape = [operator.inputs[0].get_first_dimension(), len(operator.raw_operator.classes_)]
        for output in operator.outputs:
            output.type.shape = shape


def _convert_logistic(scope: Any, operator: Any, container: Any) -> None:
    model, graph = operator.raw_operator, _Graph(scope, operator, container)
    coef, intercept = model._lines()
    if model.multi_label_:
        scores = graph.scores(coef, intercept)
        graph.give(0, graph.node("Greater", scores, graph.constant(0)), np.int64)
        graph.give(1, graph.node("Sigmoid", scores))
        return
    if len(coef) == 1:  # the first class has a score of 0
        coef, intercept = np.vstack([0 * coef, coef]), np.append(0, intercept)
    graph.give_classes(model.classes_, graph.scores(coef, intercept))
