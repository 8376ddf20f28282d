"""Text from a user's file, made safe to show. It imports nothing, as every command uses it."""


def printable(text: str) -> str:
    """`text` with escape codes, line breaks, direction marks and the like spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(name: str, most: int) -> str:
    """At most `most` characters. The middle goes, since long names tend to differ at their ends."""
    if len(name) <= most:
        return name
    head = (most - 1) // 3
    return f"{name[:head]}…{name[len(name) - (most - 1 - head) :]}" if most > 0 else ""
