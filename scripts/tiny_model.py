"""Downloads SmolLM2-135M-Instruct and saves it as the GGUF file named on the command line, for the llama.cpp tests."""

import json
import sys
from pathlib import Path

import ml_dtypes
from gguf import MODEL_ARCH, GGUFWriter, SpecialVocab, TokenType, get_tensor_name_map
from huggingface_hub import snapshot_download
from safetensors import safe_open

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Each of llama.cpp's settings, and the checkpoint's name for it.
SETTINGS = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "head_count": "num_attention_heads",
    "head_count_kv": "num_key_value_heads",
    "layer_norm_rms_eps": "rms_norm_eps",
    "rope_freq_base": "rope_theta",
}


def write_vocabulary(writer: GGUFWriter, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    controls = {added["id"] for added in tokenizer["added_tokens"]}
    numbers = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in numbers])
    writer.add_token_types([TokenType.CONTROL if number in controls else TokenType.NORMAL for number in numbers])
    SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)


def write_weights(writer: GGUFWriter, checkpoint: Path, layers: int, head_size: int) -> None:
    renamed = get_tensor_name_map(MODEL_ARCH.LLAMA, layers)
    with safe_open(checkpoint / "model.safetensors", framework="numpy") as weights:
        for name in sorted(weights.keys()):
            tensor = weights.get_tensor(name).view(ml_dtypes.bfloat16)
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                # llama.cpp rotates neighbouring rows, where the checkpoint pairs a head's two halves.
                tensor = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            precision = "float16" if tensor.ndim > 1 else "float32"
            writer.add_tensor(renamed[name.removesuffix(".weight")] + ".weight", tensor.astype(precision))


def convert(target: Path) -> None:
    checkpoint = Path(snapshot_download(MODEL, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))
    config = json.loads((checkpoint / "config.json").read_bytes())
    partial = target.with_suffix(".partial")
    writer = GGUFWriter(partial, "llama")
    for setting, key in SETTINGS.items():
        getattr(writer, f"add_{setting}")(config[key])
    write_vocabulary(writer, checkpoint)
    head_size = config["hidden_size"] // config["num_attention_heads"]
    write_weights(writer, checkpoint, config["num_hidden_layers"], head_size)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(target)


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
