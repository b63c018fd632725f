"""Lists and dictionaries that Python, NumPy or JSON printed into one cell of a table."""

import ast
import json
import re
from typing import Any

_OPENING = re.compile(r"""\s*(?:array\(|\{\s*['"]|\[\s*(?:u?['"]|[\[\]{]|-?\d|np\.|array\())""")
_PART = re.compile(
    r"""(?P<literal>u?'(?:[^'\\]|\\.)*+'|u?"(?:[^"\\]|\\.)*+"|-?\d+\.?\d*|True|False|None)"""
    r"|(?P<missing>nan)|(?P<open>[\[{])|(?P<close>[\]}])"
    r"|(?P<wrapping>dtype=[^,)]+|shape=\([\d, ]*\)|(?:array|list|np\.\w+)\(|[\s,:()]+)"
    r"|(?P<other>.)",
    re.DOTALL,
)


def looks_printed(cell: Any) -> bool:
    return isinstance(cell, str) and _OPENING.match(cell) is not None


def parse_printed(cell: str) -> Any:
    """The value that was printed, or None if the cell is not a whole list or dictionary.

    Python's own parser does not serve: NumPy prints no commas, so ['a' 'b'] would become ['ab'].
    """
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    open_lists: list[list[Any]] = [[]]
    try:
        for part in _PART.finditer(cell):
            match part.lastgroup:
                case "literal":
                    open_lists[-1].append(ast.literal_eval(part[0]))
                case "missing":
                    open_lists[-1].append(None)
                case "open":
                    open_lists.append([])
                case "close":
                    items = open_lists.pop()
                    pairs = zip(items[::2], items[1::2], strict=True)
                    open_lists[-1].append(dict(pairs) if part[0] == "}" else items)
                case "other":
                    return None
        [[value]] = open_lists
    except (ValueError, SyntaxError, TypeError, IndexError):
        return None
    return value
