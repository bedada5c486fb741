"""The advice for someone who passes a Python function where an expression belongs."""

import ast
import inspect
from typing import Any

_EXAMPLES = {
    "loss": "(x^2 - 1)^2 / 4",
    "gradient": "x^3 - x",
    "stop": "x >= 0",
    "score": "x - v",
    "observe": "abs(v)",
    "average": "x^2",
    "lr": "if(t < 10, 0.05, 0.005)",
    "beta": "min(0.9, t / 100)",
    "noise": "0.5 / sqrt(1 + t)",
}
_NUMPY_NAMES = {"absolute": "abs", "fabs": "abs", "maximum": "max", "minimum": "min", "power": "pow", "where": "if"}


class _Respelling(ast.NodeTransformer):
    """Writes Python's syntax in the expression language."""

    def __init__(self, names: dict[str, str]) -> None:
        self.names = names

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self.names.get(node.id, node.id))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.Name(_NUMPY_NAMES.get(node.attr, node.attr))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return ast.Call(ast.Name("if"), [self.visit(part) for part in (node.test, node.body, node.orelse)], [])


def _returned_expression(function: Any) -> ast.expr | None:
    """Of a function that has nothing else, if its source can be found. The function is never called."""
    try:
        tree = ast.parse("".join(inspect.findsource(function)[0]))
        line = function.__code__.co_firstlineno
    except (OSError, TypeError, AttributeError, SyntaxError):
        return None
    match [node for node in ast.walk(tree) if isinstance(node, ast.Lambda | ast.FunctionDef) and node.lineno == line]:
        case [ast.Lambda(body=body)]:
            return body
        case [ast.FunctionDef(body=[ast.Return(value=body)] | [ast.Expr(ast.Constant()), ast.Return(value=body)])]:
            return body
    return None


def advice_for_function(option: str, function: Any) -> str:
    option = option.removeprefix("an entry of ")
    if option not in _EXAMPLES:
        return f"{option} cannot be a Python function"
    text = _EXAMPLES[option]
    if (body := _returned_expression(function)) is not None:
        arguments = function.__code__.co_varnames[: function.__code__.co_argcount]
        variable = "t" if option in ("lr", "beta") else "x"
        names = {arguments[0]: variable} if len(arguments) == 1 and arguments[0] not in ("x", "v", "t") else {}
        text = ast.unparse(_Respelling(names).visit(body))
    return (
        f"{option} is a Python function, which cannot run inside the simulation; write it as a string, such as "
        f'{option}="{text}", and give any named constants with param={{"a": 0.3}}'
    )
