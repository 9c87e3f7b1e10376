"""When to stop drawing a table's rows."""


def drawing_limits(lessons: int) -> dict[str, int]:
    """A task's defaults for a method that draws lessons again and again."""
    return {"steps": max(5_000_000, 20 * lessons), "batch": 16_384}
