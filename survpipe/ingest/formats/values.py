"""Cells that arrive as Python values, from a workbook or a database."""


def cell_text(value: object, decimal: str = ".") -> str:
    """The text that a CSV export would hold. Dates print in ISO form."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value).replace(".", decimal)
    if isinstance(value, bytes | memoryview):
        return value.hex()
    return "" if value is None else str(value)
