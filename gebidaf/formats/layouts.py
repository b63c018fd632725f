"""Finding the questions in a file, however it nests them. One walk serves all formats."""

from collections.abc import Iterator
from typing import Any

from gebidaf.errors import InputError
from gebidaf.formats.fields import ADVICE, FieldNames
from gebidaf.formats.printed import looks_printed, parse_printed
from gebidaf.formats.records import Record, make_record


def find_records(
    node: Any, place: str, names: FieldNames, inherited: dict[str, Any]
) -> Iterator[Record]:
    """`inherited` has what the levels above say of each question below, such as its context."""
    if looks_printed(node):
        node = parse_printed(node) or node
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from find_records(item, f"{place}[{index}]", names, inherited)
        return
    if not isinstance(node, dict):
        raise InputError(f"{place or 'the top level'} should be an object, not {node!r:.40}")
    if "annotations" in node and isinstance(node.get("data"), dict):
        node = _label_studio_row(node, names)
    if (rows := rows_of_columns(node, names, "question")) is not None:
        yield from find_records(rows, place, names, inherited)
        return

    fields = names.read(node)
    is_question = "question" in fields and not _is_list_of_objects(fields["question"])
    if "text" in fields:  # It is the context where there is none, and the answer otherwise.
        has_context = "context" in fields or (is_question and "context" in inherited)
        fields.setdefault("answer" if has_context else "context", fields["text"])
    if is_question:
        yield make_record(inherited | fields, place, node)
        return

    inherited = inherited | {name: fields[name] for name in ("title", "context") if name in fields}
    keys = names.keys_of(node)
    lists = [key for key, value in node.items() if _is_list_of_objects(value)]
    if below := keys.get("rows") or keys.get("question") or (lists if len(lists) == 1 else None):
        yield from find_records(node[below[0]], f"{place}.{below[0]}".lstrip("."), names, inherited)
    elif node and all(isinstance(v, dict) and "question" in names.read(v) for v in node.values()):
        for key, row in node.items():
            yield from find_records(row, f"{place}[{key!r}]", names, inherited | {"id": key})
    elif "header" not in node:  # MRQA's first line is only a header.
        found = ", ".join(map(str, list(node)[:8])) or "none"
        raise InputError(
            f"{place or 'the top level'} has no question (its keys: {found}); {ADVICE}"
        )


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def rows_of_columns(node: dict[str, Any], names: FieldNames, field: str) -> list[Any] | None:
    """The rows of a table that was saved column by column, as pandas does; None for others.

    `field` is one of which a row has just one value.
    """
    try:
        if isinstance(node.get("columns"), list) and isinstance(node.get("data"), list):
            return [dict(zip(node["columns"], row, strict=True)) for row in node["data"]]
        keys = names.keys_of(node).get(field)
        column = node[keys[0]] if keys else None
        if not isinstance(column, dict | list) or _is_list_of_objects(column):
            return None
        if not all(type(other) is type(column) for other in node.values()):
            return None
        if isinstance(column, list):
            return [dict(zip(node, row, strict=True)) for row in zip(*node.values(), strict=True)]
        if "text" in column:
            return None
        return [{key: cells[index] for key, cells in node.items()} for index in column]
    except (KeyError, TypeError, ValueError):
        raise InputError("the table's columns are not all of one length") from None


def _label_studio_row(task: dict[str, Any], names: FieldNames) -> dict[str, Any]:
    """A task with its marked spans as answers. One that nobody has finished has no label."""
    row = (
        task["data"] if "id" in names.read(task["data"]) else {"id": task.get("id")} | task["data"]
    )
    try:
        finished = [one for one in task["annotations"] if not one.get("was_cancelled")]
        values = [result.get("value", {}) for one in finished for result in one["result"]]
        answers = [value for value in values if "start" in value or "text" in value]
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"the task {task.get('id')} has annotations without results") from None
    return row | {"answers": answers} if finished else row
