import html
import re

ODD_COLUMN = "plan <b>&</b> {{ 7*7 }}"
ODD_LEVELS = ["</script><script>alert(1)</script>", "$5 {a} $9", "=1+1", "東京", "W" * 70, "<!--downloads-->"]


def source_of(job):
    return (job.folder / "report.html").read_text(encoding="utf-8")


def text_of(job, part=None):
    """What a reader can see, with single spaces. `part` is the id of a section, a card or a fold."""
    source = source_of(job)
    if part:
        start = re.search(f'<(\\w+)[^>]* id="{part}"', source)
        depth = 0
        for tag in re.compile(f"<(/?){start[1]}\\b").finditer(source, start.start()):
            if not (depth := depth + (-1 if tag[1] else 1)):
                source = source[start.start() : tag.start()]
                break
    source = re.sub(r"(?s)<(script|style)\b.*?</\1>|</?(strong|em|code)>", "", source)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())
