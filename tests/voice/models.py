"""A real model for FunASR: the default one if it can be had, and otherwise Whisper's weights in FunASR's layout."""

import json
import os
import re
from pathlib import Path

from skills.builtin.speech.local import DEFAULT_MODELS

WHISPER = "openai/whisper-base"

# A weight's name is a path. These are its parts in transformers and in openai-whisper, which FunASR wraps.
_PARTS = {
    "layers": "blocks",
    "embed_tokens": "token_embedding",
    "embed_positions.weight": "positional_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "self_attn": "attn",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn": "cross_attn",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
} | {f"{short}_proj": long for short, long in {"q": "query", "k": "key", "v": "value", "out": "out"}.items()}
_PART = re.compile(rf"\b({'|'.join(map(re.escape, _PARTS))})\b")


def model_folder(scratch: Path) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    if chosen := os.environ.get("TEST_SPEECH_MODEL"):
        return Path(chosen).resolve()
    try:
        return Path(snapshot_download(DEFAULT_MODELS["huggingface"]))
    except (HfHubHTTPError, LocalEntryNotFoundError):
        folder = scratch / "whisper-base"
        folder.mkdir()
        _convert_whisper(folder)
        return folder


def _convert_whisper(folder):
    import torch
    import whisper
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    config = json.loads(Path(hf_hub_download(WHISPER, "config.json")).read_text("utf-8"))
    dims = {"n_mels": config["num_mel_bins"], "n_vocab": config["vocab_size"]}
    for side, half, end in (("audio", "encoder", "source"), ("text", "decoder", "target")):
        dims[f"n_{side}_ctx"] = config[f"max_{end}_positions"]
        dims[f"n_{side}_state"] = config["d_model"]
        dims[f"n_{side}_head"] = config[f"{half}_attention_heads"]
        dims[f"n_{side}_layer"] = config[f"{half}_layers"]
    weights = load_file(hf_hub_download(WHISPER, "model.safetensors"))
    network = torch.nn.ModuleDict({"model": whisper.Whisper(whisper.ModelDimensions(**dims))})
    # Strict, where FunASR would pass over a wrong name and leave that weight random.
    network.load_state_dict({_PART.sub(lambda part: _PARTS[part[0]], name): each for name, each in weights.items()})
    torch.save(network.state_dict(), folder / "model.pt")
    options = {"language": "zh", "without_timestamps": True, "fp16": False, "prompt": "这是一段普通话。"}
    settings = {"model": "WhisperWarp", "dims": dims, "DecodingOptions": options}
    (folder / "config.yaml").write_text(json.dumps(settings), "utf-8")
