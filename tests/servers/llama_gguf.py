"""`llama_gguf.py MODEL FILE` fetches a bfloat16 Llama model and writes it as 8-bit GGUF."""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

_Q8 = gguf.GGMLQuantizationType.Q8_0
_JSON_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json"]


def main(model, target):
    with tempfile.TemporaryDirectory() as checkpoint:
        for name in (*_JSON_FILES, "model.safetensors"):
            hf_hub_download(model, name, local_dir=checkpoint)
        _convert(Path(checkpoint), target)


def _convert(checkpoint, target):
    config, tokenizer, chat = (json.loads((checkpoint / name).read_bytes()) for name in _JSON_FILES)
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, tokenizer, config)
    writer.add_chat_template(chat["chat_template"])
    _add_weights(writer, checkpoint / "model.safetensors", config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer, tokenizer, config):
    numbers, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    control, normal = gguf.TokenType.CONTROL, gguf.TokenType.NORMAL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(numbers, key=numbers.get))
    writer.add_token_types([control if at in special else normal for at in range(len(numbers))])
    writer.add_token_merges([one if isinstance(one, str) else " ".join(one) for one in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer, file, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {
        "q_proj": config["num_attention_heads"],
        "k_proj": config["num_key_value_heads"],
    }
    for name, tensor in _tensors(file):
        if heads := rotary_heads.get(name.split(".")[-2]):  # GGUF interleaves the rotary pairs
            pairs = tensor.reshape(heads, 2, -1, tensor.shape[1])
            tensor = pairs.swapaxes(1, 2).reshape(tensor.shape)
        renamed = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 2:
            writer.add_tensor(renamed, gguf.quantize(tensor, _Q8), raw_dtype=_Q8)
        else:
            writer.add_tensor(renamed, tensor)


def _tensors(file):
    """A safetensors file is the length of its JSON index, the index, and the values."""
    content = np.memmap(file, np.uint8, "r")
    values_at = 8 + int.from_bytes(content[:8], "little")
    index = json.loads(bytes(content[8:values_at]))
    index.pop("__metadata__", None)
    for name, entry in index.items():
        start, end = entry["data_offsets"]
        upper_halves = np.frombuffer(content[values_at + start : values_at + end], "<u2")
        yield name, (upper_halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


if __name__ == "__main__":
    main(*sys.argv[1:])
