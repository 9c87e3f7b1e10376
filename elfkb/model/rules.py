"""Patterns in words, and back."""

import json
import re
from bisect import bisect_left

from .conditions import Condition, Interval, conditions
from .errors import InputError, unknown
from .variables import Categories, Numbers
from .vocabulary import Allowed, Pattern, Vocabulary

ROOT_RULE = "always"

_KEYWORDS = {"and", "in", "is", "not", "missing", ROOT_RULE}
_BARE = r"[\w.+:/-]+"
_TOKEN = re.compile(rf'\s*("(?:[^"\\]|\\.)*"|~?\w+\([^()]*\)|{_BARE}|[<>!=]=|\S)')
_SYNONYMS = {"≤": "<=", "≠": "!=", "==": "="}


def format_rule(vocabulary: Vocabulary, pattern: Pattern) -> str:
    found = conditions(vocabulary, pattern)
    joint = ", " if all(map(_in_atoms, found)) else " and "
    return joint.join(map(format_condition, found)) or ROOT_RULE


def _in_atoms(condition: Condition) -> bool:
    """Whether the task's predicates say it briefly: as one that holds, or some that don't."""
    variable = condition.variable
    if isinstance(condition, Interval) or isinstance(variable, Numbers) or not variable.atoms:
        return False
    values = condition.values
    return None not in values and (len(values) == 1 or (condition.negated and len(values) > 1))


def format_condition(condition: Condition) -> str:
    name = quoted(condition.variable.name)
    if isinstance(condition, Interval):
        low, high, text = condition.low, condition.high, condition.variable.text
        if condition.variable.pair and condition.length == 1:
            return f"{name} = {condition.variable.label(int(high is None))}"
        if high is None:
            assert low is not None
            return f"{name} > {text(low)}"
        return f"{'' if low is None else f'{text(low)} < '}{name} <= {text(high)}"
    variable, values, negated = condition.variable, condition.values, condition.negated
    if values == (None,):
        return f"{name} is {'not ' * negated}missing"
    if _in_atoms(condition):
        assert isinstance(variable, Categories)
        return ", ".join("~" * negated + variable.atoms[variable.code(value)] for value in values)
    listed = ", ".join("missing" if value is None else quoted(value) for value in values)
    if len(values) == 1:
        return f"{name} {'!=' if negated else '='} {listed}"
    return f"{name} {'not ' * negated}in {{{listed}}}"


def quoted(text: str) -> str:
    """A name or value as one token of a rule, with nothing unprintable left in it."""
    if re.fullmatch(_BARE, text) and text not in _KEYWORDS:
        return text
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in escaped)


def format_pattern(vocabulary: Vocabulary, pattern: Pattern) -> str:
    """The papers' notation: a `#` or a `0` for each bit."""
    marks = ["#"] * vocabulary.bit_count
    for bit in pattern:
        marks[bit] = "0"
    return "".join(marks)


def format_hex(vocabulary: Vocabulary, pattern: Pattern) -> str:
    """The pattern four bits to a digit, with `#` as 1, padded on the right with `#`."""
    digits = -(-vocabulary.bit_count // 4)
    value = 16**digits - 1 - sum(1 << (4 * digits - 1 - int(bit)) for bit in pattern)
    return f"{value:0{digits}x}"


def parse_rule(vocabulary: Vocabulary, rule: str) -> Pattern:
    """The shortest pattern that means `rule`."""
    if rule.strip() == ROOT_RULE:
        return ()
    try:
        return vocabulary.pattern(_Parser(vocabulary, rule).rule())
    except InputError as error:
        raise InputError(f"In the rule {rule!r}: {error}") from None


class _Parser:
    def __init__(self, vocabulary: Vocabulary, rule: str) -> None:
        self.vocabulary = vocabulary
        self.tokens = [_SYNONYMS.get(token, token) for token in reversed(_TOKEN.findall(rule))]
        self.allowed: Allowed = {}

    def rule(self) -> Allowed:
        self._condition()
        while self.tokens:
            self._expect("and", ",")
            self._condition()
        return self.allowed

    def _condition(self) -> None:
        if self.tokens and self.tokens[-1].endswith(")"):
            self._atom(self.tokens.pop())
            return
        if self.tokens[-4:-3] == ["<="] and self.tokens[-2] == "<":
            low = self._word()
            self._expect("<")
            index = self.vocabulary.index(self._word())
            self._bound(index, ">", low)
        else:
            index = self.vocabulary.index(self._word())
        operator = self._expect("=", "!=", "<=", ">", "in", "not", "is")
        if operator in ("<=", ">"):
            self._bound(index, operator, self._word())
        elif operator in ("=", "!="):
            self._restrict(index, {self._code(index)}, negated=operator == "!=")
        elif operator == "is":
            negated = self._take("not")
            if self.tokens[-1:] != ["missing"]:
                self._expect("missing")
            self._restrict(index, {self._code(index)}, negated)
        else:
            if operator == "not":
                self._expect("in")
            self._restrict(index, self._set(index), negated=operator == "not")

    def _atom(self, token: str) -> None:
        atoms = {
            atom: (index, code)
            for index, variable in enumerate(self.vocabulary.variables)
            if isinstance(variable, Categories)
            for code, atom in enumerate(variable.atoms)
        }
        atom = token.removeprefix("~").replace(" ", "")
        if atom not in atoms:
            raise unknown("condition", atom, atoms)
        index, code = atoms[atom]
        self._restrict(index, {code}, negated=token.startswith("~"))

    def _set(self, index: int) -> set[int]:
        self._expect("{")
        codes: set[int] = set()
        while not self._take("}"):
            if codes:
                self._expect(",", "}")
            codes.add(self._code(index))
        return codes

    def _code(self, index: int) -> int:
        variable = self.vocabulary.variables[index]
        if self._take("missing"):
            if not variable.missing:
                raise InputError(f"{variable.name} was never missing in training.")
            return variable.code(None)
        if isinstance(variable, Numbers) and not variable.pair:
            raise InputError(f"{variable.name} is a {variable.unit}: compare it with <= or >.")
        value = self._word()
        if isinstance(variable, Numbers):
            if variable.number(value) not in variable.pair:
                either = " or ".join(map(variable.text, variable.pair))
                raise InputError(f"{variable.name} is {either}, never {value}.")
            return variable.code(value)
        if value not in variable.values:
            raise unknown(f"value of {variable.name} named", value, variable.values)
        return variable.code(value)

    def _bound(self, index: int, operator: str, text: str) -> None:
        variable = self.vocabulary.variables[index]
        if not isinstance(variable, Numbers):
            raise InputError(f"{variable.name} holds categories: compare it with =, != or in.")
        number, thresholds = variable.number(text), variable.thresholds
        if variable.pair and variable.pair[0] <= number < variable.pair[1]:
            number = thresholds[0]
        code = bisect_left(thresholds, number)
        if number not in thresholds:
            nearest = " or ".join(map(variable.text, thresholds[max(code - 1, 0) : code + 1]))
            raise InputError(f"{variable.name} has no threshold at {text}. Use {nearest}.")
        codes = range(code + 1) if operator == "<=" else range(code + 1, len(thresholds) + 1)
        self._restrict(index, set(codes), negated=False)

    def _restrict(self, index: int, codes: set[int], negated: bool) -> None:
        so_far = self.allowed.get(index, frozenset(range(self.vocabulary.variables[index].size)))
        self.allowed[index] = so_far - codes if negated else so_far & codes

    def _word(self) -> str:
        if self.tokens and re.fullmatch(_BARE, self.tokens[-1]):
            return self.tokens.pop()
        try:
            word = str(json.loads(self.tokens[-1]))
        except (IndexError, ValueError):
            raise self._unexpected("a name or a value") from None
        self.tokens.pop()
        return word

    def _take(self, token: str) -> bool:
        if found := self.tokens[-1:] == [token]:
            self.tokens.pop()
        return found

    def _expect(self, *choices: str) -> str:
        if not self.tokens or self.tokens[-1] not in choices:
            raise self._unexpected(" or ".join(map(repr, choices)))
        return self.tokens.pop()

    def _unexpected(self, wanted: str) -> InputError:
        found = repr(self.tokens[-1]) if self.tokens else "the end"
        return InputError(f"expected {wanted}, found {found}.")
