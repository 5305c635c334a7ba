"""WeCom's encryption, of downloads and of the app's callbacks. Whatever does not check out is a `ValueError`."""

import base64
import hashlib
import hmac
from dataclasses import dataclass

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_PADDED_TO_BITS = 256
"""Twice AES's own block."""


def read_key(written: str) -> algorithms.AES256:
    return algorithms.AES256(base64.b64decode(written.rstrip("=") + "="))


def decrypt(written_key: str, sealed: bytes) -> bytes:
    key = read_key(written_key)
    decryptor = Cipher(key, modes.CBC(key.key[:16])).decryptor()
    unpadder = padding.PKCS7(_PADDED_TO_BITS).unpadder()
    return unpadder.update(decryptor.update(sealed) + decryptor.finalize()) + unpadder.finalize()


@dataclass(frozen=True, repr=False)
class Seal:
    token: str
    aes_key: str
    corp_id: str

    def open(self, sealed: str, *, signature: str, timestamp: str, nonce: str) -> bytes:
        expected = hashlib.sha1("".join(sorted([self.token, timestamp, nonce, sealed])).encode()).hexdigest()
        if not hmac.compare_digest(expected.encode(), signature.encode()):
            raise ValueError("wrong signature")
        plain = decrypt(self.aes_key, base64.b64decode(sealed))
        # 16 random bytes, the length, the message, and whose it is.
        end = 20 + int.from_bytes(plain[16:20], "big")
        if plain[end:] != self.corp_id.encode():
            raise ValueError("meant for another company")
        return plain[20:end]
