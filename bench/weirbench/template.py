"""A page of 346 KB with a few places that differ for each user, as in the ModNet paper."""

import random

SIZE = 346_000
PLACES = 5
# nginx's server-side includes put the request's query here.
PLACEHOLDER = b'<!--# echo var="args" -->'


def make_template(generator: random.Random) -> bytes:
    """No part of it repeats, so a page shares nothing with itself."""
    text = generator.randbytes(SIZE // 2).hex().encode()
    cuts = [0, *sorted(generator.sample(range(SIZE), PLACES)), SIZE]
    return PLACEHOLDER.join(text[cuts[at] : cuts[at + 1]] for at in range(PLACES + 1))


def fill_in(template: bytes, query: bytes) -> bytes:
    return template.replace(PLACEHOLDER, query)
