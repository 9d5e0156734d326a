"""Snort 2 rules that drop requests by their URL, in the place of xOMB's 285."""

from itertools import islice, product

FOLDERS = ["admin", "api", "backup", "cgi-bin", "config", "data", "debug", "files", "forum"]
SCRIPTS = ["download", "edit", "exec", "index", "login", "pages", "search", "upload"]
SUFFIXES = ["php", "cgi", "asp", "jsp"]


def blocked_urls(count: int) -> list[str]:
    """Returns a URL for each rule. Some share words with the URL that the clients ask for."""
    names = islice(product(SUFFIXES, SCRIPTS, FOLDERS), count)
    return [f"/{folder}/{script}.{suffix}?id=1;ls" for suffix, script, folder in names]


def text(count: int) -> str:
    """Each rule has a literal, and a regular expression as xOMB's rules do."""
    return "".join(
        f'drop tcp any any -> any any (msg:"URL rule {number}"; flow:to_server,established; '
        f'content:"{url.partition("?")[0]}"; nocase; http_uri; '
        rf'pcre:"/[?&]id=\d*[^\d&]/Ui"; sid:{1_000_000 + number}; rev:1;)'
        "\n"
        for number, url in enumerate(blocked_urls(count), 1)
    )
