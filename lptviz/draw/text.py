"""Text from a user's file, made safe to show. It imports nothing, as every command uses it."""


def printable(text: str) -> str:
    """`text` with escape codes, line breaks, direction marks and the like spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(name: str, most: int) -> str:
    """`name` in at most `most` characters. Its middle goes, as names differ at their ends."""
    if len(name) <= most:
        return name
    head = (most - 1) // 3
    return f"{name[:head]}…{name[len(name) - (most - 1 - head) :]}" if most > 0 else ""
