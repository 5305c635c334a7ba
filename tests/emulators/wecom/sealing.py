"""WeCom's side of the encryption, for downloads and for the app's callbacks."""

import base64
import hashlib
import os
import struct

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes


def new_key():
    """As WeCom writes it, without the closing `=`."""
    return base64.b64encode(os.urandom(32)).decode().rstrip("=")


def encrypt(written_key, data):
    key, missing = base64.b64decode(written_key + "="), 32 - len(data) % 32
    return Cipher(algorithms.AES(key), modes.CBC(key[:16])).encryptor().update(data + bytes([missing]) * missing)


def seal(written_key, token, corp_id, text, timestamp):
    """The ciphertext, and the query that signs it."""
    plain = os.urandom(16) + struct.pack(">I", len(text.encode())) + (text + corp_id).encode()
    sealed, nonce = base64.b64encode(encrypt(written_key, plain)).decode(), os.urandom(5).hex()
    signature = hashlib.sha1("".join(sorted([token, timestamp, nonce, sealed])).encode()).hexdigest()
    return sealed, {"msg_signature": signature, "timestamp": timestamp, "nonce": nonce}
