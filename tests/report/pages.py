import html
import re

ODD_COLUMN = "plan <b>&</b> {{ 7*7 }}"
ODD_LEVELS = ["</script><script>alert(1)</script>", "$5 {a} $9", "=1+1", "東京", "W" * 70, "<!--downloads-->"]


def source_of(job):
    return (job.folder / "report.html").read_text(encoding="utf-8")


def text_of(job, section=None):
    """What a reader sees, with single spaces."""
    source = source_of(job)
    if section:
        source = re.search(f'(?s)<section id="{section}".*?</section>', source)[0]
    source = re.sub(r"(?s)<(script|style)\b.*?</\1>|</?(strong|em|code)>", "", source)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())
