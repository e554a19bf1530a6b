"""From what a report writes as an address to a URL."""

import re

from drb_async.reports.markdown.spans import CJK, INVISIBLE

_PLAIN = r"""[^\s\x00-\x1f<>"`|()\[\]{}\u2014\u2018-\u201f\u2026\u3000-\u303f\uff00-\uffef\ue200-\ue2ff]"""
TAIL = rf"(?:[A-Za-z0-9/%_=-]++|(?![,;]https?://){_PLAIN}|\((?!http){_PLAIN}*+\\?\)|\[\](?==))"
DOMAIN = r"(?:[a-zA-Z0-9][a-zA-Z0-9-]{0,62}+\.){1,6}"
# Without a scheme, only endings that no file type or library name shares.
SITE = (
    rf"{DOMAIN}(?:com|org|edu|gov|net|int|info|io|ai|co|cn|uk|de|fr|jp|kr|tw|hk|au|ca|eu|in|ch)(?![\w-]|\.\w)"
)
ARXIV = r"(?:\d{4}\.\d{4,5}|[a-z-]{2,10}(?:\.[A-Z]{2})?/\d{7})(?:v\d+)?"
_DOCUMENT = (
    r"\.(?i:md|markdown|txt|pdf|docx?|html?|csv|tsv|xlsx?|pptx?|jsonl?|rst|rtf|odt|epub|xml|ya?ml|tex)\b"
)
# In text, where no link shows that it is an address: a document's path, or an address of any scheme.
OFF_THE_WEB = (
    rf"(?:[a-z][a-z0-9+]{{1,15}}://|urn:){TAIL}+(?<![.,;:])"
    rf"|(?:[A-Z]:)?[\w./\\~%-]{{1,200}}{_DOCUMENT}(?:#[\w=-]++)?"
)

_ARXIV = re.compile(rf"arxiv[:：]?\s*({ARXIV})", re.IGNORECASE)
_DOI = re.compile(r"(?:doi[:：]?\s*)?(10\.\d{4,9}/\S+)", re.IGNORECASE)
_PUBMED = re.compile(r"pmid[:：]?\s*(\d+)", re.IGNORECASE)
_SITE = re.compile(rf"www\.|{SITE}")
_WEB = re.compile(r"https?://[^\s/?#.]", re.IGNORECASE)
_SCHEME = re.compile(
    r"(?!(?i:https?|mailto|tel|javascript|data|sandbox|about|blob|attachment):)[a-zA-Z][\w+-]*+:\S"
)
_FILE = re.compile(
    rf"(?!//)[^:#?]+(?:{_DOCUMENT}|[/\\][^/\\:#?]+\.(?!(?i:png|jpe?g|gif|svg|webp)\b)[a-zA-Z]\w{{0,7}})(?:#.*)?"
)
_CLEAN = re.compile(r"https?://[a-z0-9][A-Za-z0-9/._%?=+-]*+")
_TITLE = re.compile(r"""\s["'“]""")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# Chinese needs no space after a URL, but a path may be Chinese too. A path turns Chinese at a separator.
_RUN_ON = re.compile(rf"[^{CJK}]*+(?<=[A-Za-z0-9])(?=[{CJK}]++(?![\w%-]*+[./]\w))")


def to_url(address: str) -> str | None:
    """A file or another scheme stays as written. None for an anchor, an image or an e-mail address."""
    if _CLEAN.fullmatch(address):
        return address
    if address.startswith("[http"):  # An editor made a link of the address inside a link.
        address = address.partition("](")[2].removesuffix(")")
    address = _TITLE.split(address.strip(), maxsplit=1)[0].strip("<> ")
    if not address.isascii():
        address = re.sub(f"[{INVISIBLE}]", "", address)
    if "\\" in address:
        address = _ESCAPE.sub(r"\1", address)
    address, fragment, _ = address.replace("&amp;", "&").partition(":~:")
    if fragment:
        address = address.removesuffix("#")
    if _WEB.match(address):
        return address.replace(" ", "%20")
    if found := _ARXIV.match(address):
        return f"https://arxiv.org/abs/{found[1]}"
    if found := _DOI.match(address):
        return f"https://doi.org/{found[1]}"
    if found := _PUBMED.match(address):
        return f"https://pubmed.ncbi.nlm.nih.gov/{found[1]}/"
    if _SITE.match(address) and " " not in address:
        return f"https://{address}"
    return address.replace(" ", "%20") if _SCHEME.match(address) or _FILE.fullmatch(address) else None


def without_prose(address: str) -> str:
    """An address in running text, less the punctuation and words that follow it without a space."""
    if not address.isascii() and (found := _RUN_ON.match(address)):
        address = found[0]
    return address.rstrip(".,;:!?*'\\^")
