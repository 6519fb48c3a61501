"""A vocabulary of bytes and a family's control tokens, for the servers' own structural tags."""

import re

import maskwright as mw

KIMI_K3 = ["<|open|>", "<|close|>", "<|sep|>", "<|end_of_msg|>"]
WEATHER = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 6}},
    "required": ["city"],
    "additionalProperties": False,
}


class NamedTokens:
    """The last of the names is the stop token."""

    def __init__(self, names):
        self.ids = {name: 256 + at for at, name in enumerate(names)}
        self.vocabulary = mw.Vocabulary.from_bytes(
            [bytes([byte]) for byte in range(256)],
            size=256 + len(names),
            special_tokens=self.ids,
            stop_tokens=names[-1],
        )

    def encode(self, text):
        pieces = re.split(f"({'|'.join(map(re.escape, self.ids))})", text)
        return [
            token
            for piece in pieces
            for token in ([self.ids[piece]] if piece in self.ids else piece.encode())
        ]


def kimi_k3_turn(response, city=None):
    turn = f"{response}<|close|>response<|sep|>"
    if city is not None:
        turn += (
            '<|open|>tools<|sep|><|open|>call tool="weather" index="1"<|sep|>'
            f'<|open|>argument key="city" type="string"<|sep|>{city}<|close|>argument<|sep|>'
            "<|close|>call<|sep|><|close|>tools<|sep|>"
        )
    return f"{turn}<|close|>message<|sep|><|end_of_msg|>"
