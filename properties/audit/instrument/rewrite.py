"""Add calls of the observer to a file's functions, on the lines of the code that they watch.

Each operation still happens in the user's own frame, so tracebacks are unchanged. Its operands are
kept in hidden local variables, and handed to the observer together with its result.
"""

import ast
import warnings
from collections.abc import Collection, Sequence
from types import CodeType
from typing import Any

from properties.audit.core.observations import Gate, Probe, Statement
from properties.audit.instrument import parsers
from properties.audit.instrument.observer import WATCHED_CALLS, Observer

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_DECLARATIONS = (ast.Global, ast.Nonlocal)
_MOST_ARGUMENTS = 2


class InstrumentedFile:
    """One file's source, with its statements and its probes. `enums` names its module's."""

    def __init__(self, name: str, text: str, observer: Observer, enums: Collection[str]) -> None:
        self.name, self.text, self.observer, self.enums = name, text, observer, enums
        self.statements: dict[object, Statement] = {}
        self.probes: dict[object, Probe] = {}

    def compiled(self, left_out: Collection[Probe] = ()) -> CodeType:
        """The module's code, with every probe but those that are `left_out`."""
        rewriter = _Rewriter(self, left_out)
        tree = rewriter.visit(self._compile(self.text, ast.PyCF_ONLY_AST))
        return _filled(self._compile(tree), rewriter.constants)

    def compiled_plainly(self) -> CodeType:
        code: CodeType = self._compile(self.text)
        return code

    def _compile(self, source: Any, flags: int = 0) -> Any:
        # A notebook's cell may await at its top level.
        flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        with warnings.catch_warnings(action="ignore"):
            return compile(source, self.name, "exec", flags, dont_inherit=True)


class _Rewriter(ast.NodeTransformer):
    """`constants` has the object that each placeholder in the new tree stands for."""

    def __init__(self, file: InstrumentedFile, left_out: Collection[Probe]) -> None:
        self.constants: dict[str, object] = {}
        self._file, self._left_out = file, left_out
        self._names: dict[int, str] = {}
        self._function = 0
        self._may_assign = False
        self._variables = 0

    # Scopes and statements

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        node.decorator_list = [self.visit(decorator) for decorator in node.decorator_list]
        outer = self._enter(node, [*node.decorator_list, node][0].lineno)
        docstring = node.body[: ast.get_docstring(node, clean=False) is not None]
        node.body = docstring + self._block(node.body[len(docstring) :], None, "start", 0)
        self._function, self._may_assign = outer
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        if self._function and not self._may_assign:
            return node
        outer = self._enter(node, node.lineno)
        mark = self._ask(node.body, "ran", self._statement(node.body, None, "start", 0))
        node.body = _at(node.body, ast.BoolOp(ast.Or(), [mark, self.visit(node.body)]))
        self._function, self._may_assign = outer
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer = self._function, self._may_assign
        self._function, self._may_assign = 0, False
        node.body = [self.visit(statement) for statement in node.body]
        self._function, self._may_assign = outer
        return node

    def _enter(self, node: _Function, first_line: int) -> tuple[int, bool]:
        """A function that looks at its own variables must not find ours among them."""
        outer = self._function, self._may_assign
        looks = ("locals(" in self._file.text or "vars()" in self._file.text) and any(
            isinstance(part, ast.Name) and part.id in ("locals", "vars") for part in ast.walk(node)
        )
        self._function, self._may_assign = first_line, not looks
        return outer

    def _block(
        self, body: list[ast.stmt], before: Statement | None, gate: Gate, gate_line: int
    ) -> list[ast.stmt]:
        marked: list[ast.stmt] = []
        for node in body:
            if not isinstance(node, _DECLARATIONS):
                before = self._statement(node, before, gate, gate_line)
                gate, gate_line = "after", node.lineno
                marked.append(_at(node, ast.Expr(self._ask(node, "ran", before))))
                node = self._rewritten(node, before)
            marked.append(node)
        return marked

    def _rewritten(self, node: ast.stmt, statement: Statement) -> ast.stmt:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            self.visit(node)
            return node
        if isinstance(node, ast.Match):
            node.subject = self._matched(node)
        for field, value in ast.iter_fields(node):
            if field in ("body", "orelse", "finalbody"):
                setattr(node, field, self._block(value, statement, _gate(node, field), node.lineno))
            elif field == "handlers":
                for handler in value:
                    handler.body = self._block(handler.body, statement, "handler", handler.lineno)
            elif field == "cases":
                for case in value:
                    case.guard = case.guard and self._tested(case.guard)
                    case.body = self._block(case.body, statement, "case", case.pattern.lineno)
            elif field == "test":
                setattr(node, field, self._tested(value))
            elif isinstance(value, ast.expr) and field not in ("annotation", "subject"):
                setattr(node, field, self.visit(value))
            elif isinstance(value, list) and field != "names":
                setattr(node, field, [self.visit(item) for item in value])
        return node

    # Expressions

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        """Python allows no assignment within what a comprehension iterates over."""
        outer, self._may_assign = self._may_assign, False
        node.iter = self.visit(node.iter)
        self._may_assign = outer
        node.ifs = [self._tested(test) for test in node.ifs]
        return node

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        self.generic_visit(node)
        if probe := self._probe(node.context_expr, "with", [], keeps=False):
            node.context_expr = self._ask(node.context_expr, "entered", probe, node.context_expr)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        node.test = self._tested(node.test)
        node.body, node.orelse = self.visit(node.body), self.visit(node.orelse)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        node.values = [*map(self._tested, node.values[:-1]), self.visit(node.values[-1])]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`a < b < c` becomes `a < b and b < c`, with `b` worked out once."""
        operands = [node.left, *node.comparators]
        probes = [
            self._probe(node, type(operator).__name__, operands[place : place + 2], place)
            for place, operator in enumerate(node.ops)
        ]
        if not all(probes):
            return self.generic_visit(node)
        links, (left, left_again) = [], self._kept(node.left)
        for probe, operator, operand in zip(probes, node.ops, node.comparators, strict=True):
            right, right_again = self._kept(operand)
            result = _at(node, ast.Compare(left, [operator], [right]))
            links.append(self._ask(node, "compared", probe, result, left_again, right_again))
            left = left_again = right_again
        return _at(node, ast.BoolOp(ast.And(), [*links])) if links[1:] else links[0]

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        is_overlap = isinstance(node.op, ast.BitAnd)
        if not (is_overlap and (probe := self._probe(node, "BitAnd", [node.left, node.right]))):
            return self.generic_visit(node)
        (node.left, left), (node.right, right) = self._kept(node.left), self._kept(node.right)
        return self._ask(node, "compared", probe, node, left, right)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """The observer comes first, since a lookup that misses raises."""
        holder: ast.AST = node
        field = "slice"
        if isinstance(node.slice, ast.Slice):
            holder, field = node.slice, "lower" if node.slice.lower else "upper"
        key = getattr(holder, field)
        is_plain = key and not any(isinstance(p, ast.Slice) for p in getattr(key, "elts", ()))
        if not (is_plain and isinstance(node.ctx, ast.Load)):
            return self.generic_visit(node)
        is_named = isinstance(node.value, ast.Name) and isinstance(key, ast.Constant)
        if not (probe := self._probe(node, field, [key, node.value], keeps=not is_named)):
            return self.generic_visit(node)
        node.value, container = (node.value, node.value) if is_named else self._kept(node.value)
        setattr(holder, field, self._ask(key, "indexed", probe, container, self.visit(key)))
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        probe = isinstance(node.ctx, ast.Load) and self._probe(node, node.attr, [])
        return self._ask(node, "read", probe, node) if probe else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        method = node.func if isinstance(node.func, ast.Attribute) else None
        name = method.attr if method else getattr(node.func, "id", "")
        watched = node.args[:_MOST_ARGUMENTS]
        is_plain, probe = not any(isinstance(part, ast.Starred) for part in watched), None
        if name in self._file.enums and is_plain and len(watched) == 1 and not method:
            return self._enum_lookup(node, name)
        if is_plain and parsers.is_parser(name, len(node.args)):
            return self._parsing(node, name)
        if name in WATCHED_CALLS and is_plain:
            probe = self._probe(node, name, [method.value if method else node.func, *watched])
        operands: list[ast.expr] = [_at(node, ast.Constant(None))]
        if method and probe:
            method.value, operands[0] = self._kept(method.value)
        elif method:
            method.value = self.visit(method.value)
        else:
            node.func = self.visit(node.func)
        for place, argument in enumerate(node.args):
            if probe and place < _MOST_ARGUMENTS:
                node.args[place], again = self._kept(argument)
                operands.append(again)
            else:
                node.args[place] = self.visit(argument)
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return self._ask(node, "called", probe, node, *operands) if probe else node

    def _enum_lookup(self, node: ast.Call, name: str) -> ast.AST:
        """The observer comes first, since a value that is no member's raises."""
        value = node.args[0]
        if not (probe := self._probe(node, "enum", [value, node.func])):
            return self.generic_visit(node)
        kind = _at(node.func, ast.Name(name, ast.Load()))
        node.args[0] = self._ask(value, "converted", probe, kind, self.visit(value))
        return node

    def _parsing(self, node: ast.Call, name: str) -> ast.AST:
        """The observer comes first, since a text that does not parse raises."""
        *first, last = node.args
        if _is_literal(node.args[0]) or not (probe := self._probe(node, name, node.args)):
            return self.generic_visit(node)
        if isinstance(node.func, ast.Attribute):
            node.func.value = self.visit(node.func.value)
        kept = [self._kept(argument) for argument in first]
        told = self._ask(last, "parsing", probe, *(again for _, again in kept), self.visit(last))
        node.args = [*(argument for argument, _ in kept), told]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def _tested(self, node: ast.expr) -> Any:
        """An expression whose truth decides something."""
        if isinstance(node, ast.BoolOp):
            node.values = [self._tested(value) for value in node.values]
            return node
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self._tested(node.operand)
            return node
        is_told = isinstance(node, ast.Compare | ast.Constant)
        probe = None if is_told else self._probe(node, "test", [node])
        return self._ask(node, "tested", probe, self.visit(node)) if probe else self.visit(node)

    def _matched(self, node: ast.Match) -> Any:
        """The observer gets the subject, and an example of what each pattern takes."""
        if not (probe := self._probe(node, "match", [node.subject])):
            return self.visit(node.subject)
        examples = [example for case in node.cases for example in _examples(case.pattern)]
        for part in (part for example in examples for part in ast.walk(example)):
            if isinstance(part, ast.expr):  # all trees share one `Load`, which has no place
                _at(node.subject, part)
        return self._ask(node.subject, "matched", probe, self.visit(node.subject), *examples)

    # Building blocks

    def _statement(
        self, node: ast.stmt | ast.expr, before: Statement | None, gate: Gate, gate_line: int
    ) -> Statement:
        place = self._file.name, node.lineno, self._function
        made = Statement(*place, before, gate, gate_line, isinstance(node, ast.Raise | ast.Assert))
        return self._file.statements.setdefault((node.lineno, node.col_offset), made)

    def _probe(
        self,
        node: ast.stmt | ast.expr,
        name: str,
        operands: Sequence[ast.expr],
        place: int = 0,
        *,
        keeps: bool = True,
    ) -> Probe | None:
        """None where no probe can stand. One that `keeps` its operands has to assign them."""
        if not (self._may_assign if keeps else self._function):
            return None
        made = Probe(self._file.name, node.lineno, name, tuple(map(_is_literal, operands)))
        span = node.lineno, node.col_offset, node.end_lineno, node.end_col_offset
        probe = self._file.probes.setdefault((span, name, place), made)
        return None if probe in self._left_out else probe

    def _kept(self, node: ast.expr) -> tuple[Any, Any]:
        """The expression, and one that gives its value again without working it out twice."""
        if isinstance(node, ast.Constant):
            return self.visit(node), node
        self._variables += 1
        name = f"__graphlaws_{self._variables}__"
        keep = ast.NamedExpr(_at(node, ast.Name(name, ast.Store())), self.visit(node))
        return _at(node, keep), _at(node, ast.Name(name, ast.Load()))

    def _ask(self, at: ast.AST, method: str, subject: object, *arguments: ast.expr) -> ast.expr:
        observer = self._placeholder(at, self._file.observer)
        function = _at(at, ast.Attribute(observer, method, ast.Load()))
        call = _at(at, ast.Call(function, [self._placeholder(at, subject), *arguments], []))
        # Python gives a method's call the line on which the attribute ends.
        for part in (function, call):
            part.end_lineno, part.end_col_offset = part.lineno, part.col_offset
        return call  # type: ignore[no-any-return]

    def _placeholder(self, at: ast.AST, value: object) -> Any:
        name = self._names.setdefault(id(value), f"\0graphlaws {len(self._names)}")
        self.constants[name] = value
        return _at(at, ast.Constant(name))


def _at(original: Any, new: Any) -> Any:
    """The new node, in the original's place."""
    new.lineno, new.col_offset = original.lineno, original.col_offset
    new.end_lineno, new.end_col_offset = original.end_lineno, original.end_col_offset
    return new


def _gate(node: ast.stmt, field: str) -> Gate:
    if isinstance(node, ast.If):
        return "true" if field == "body" else "false"
    if isinstance(node, ast.While | ast.For | ast.AsyncFor) and field == "body":
        return "loop"
    return "after"


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return all(map(_is_literal, node.elts))
    if isinstance(node, ast.BinOp):
        return _is_literal(node.left) and _is_literal(node.right)
    return isinstance(getattr(node, "operand", node), ast.Constant)


def _examples(pattern: ast.pattern) -> list[ast.expr]:
    """Values that a pattern takes, with `...` for each part that may be anything."""
    keys: Sequence[ast.expr]
    match pattern:
        case ast.MatchValue(value=value):
            return [value]
        case ast.MatchSingleton(value=constant):
            return [ast.Constant(constant)]
        case ast.MatchOr(patterns=options):
            return [example for option in options for example in _examples(option)]
        case ast.MatchAs(pattern=inner) if inner:
            return _examples(inner)
        case ast.MatchSequence(patterns=parts):
            return [ast.List(values, ast.Load()) for values in _combinations(parts)]
        case ast.MatchMapping(keys=keys, patterns=parts):
            return [ast.Dict([*keys], values) for values in _combinations(parts)]
        case ast.MatchClass(kwd_attrs=names, kwd_patterns=parts) if names:
            keys = [ast.Constant(name) for name in names]
            return [ast.Dict([*keys], values) for values in _combinations(parts)]
    return [ast.Constant(...)]


def _combinations(patterns: Sequence[ast.pattern]) -> list[list[ast.expr]]:
    """Enough to use each example of each part once."""
    parts = [_examples(pattern) for pattern in patterns]
    count = max(map(len, parts), default=1)
    return [[examples[turn % len(examples)] for examples in parts] for turn in range(count)]


def _filled(code: CodeType, constants: dict[str, object]) -> CodeType:
    """The code with each placeholder replaced by its object, so that no name is needed for it."""

    def filled(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _filled(constant, constants)
        return constants.get(constant, constant) if isinstance(constant, str) else constant

    return code.replace(co_consts=tuple(map(filled, code.co_consts)))
