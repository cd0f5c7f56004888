"""Continues a prompt with a Hugging Face Llama model, on the operators in registry/."""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import torch
import transformers
import yaml

import opreg
from opreg.errors import UserError

PROJECT = Path(__file__).resolve().parent
BLOCK_SIZE = 128  # tokens in a block of the KV cache
TOLERANCE = 1e-4  # for --compare, as a share of the largest logit


def check_config(config: transformers.PretrainedConfig) -> None:
    """Raises ValueError for a model that the operators would compute wrongly, or not at all."""
    if config.model_type != "llama":
        raise ValueError(f"model_type is {config.model_type!r}, but this example supports only 'llama'")
    for key, found, supported in [
        ("rope_type", config.rope_parameters["rope_type"], "default"),
        ("hidden_act", config.hidden_act, "silu"),
        ("attention_bias", config.attention_bias, False),
        ("mlp_bias", config.mlp_bias, False),
        ("quantization_config", getattr(config, "quantization_config", None), None),
    ]:
        if found != supported:
            raise ValueError(f"{key} is {found!r}, but this example supports only {supported!r}")
    files = [PROJECT / "registry/prefill.yaml", PROJECT / "registry/decode.yaml"]
    lacking = [str(f) for f in files if config.head_dim not in yaml.safe_load(f.read_text())["head_sizes"]]
    if lacking:
        raise ValueError(f"head_dim is {config.head_dim}; add it to head_sizes in {' and '.join(lacking)}")


def read_model(name: str) -> transformers.LlamaForCausalLM:
    """The model in a folder or on the hub. Its configuration is checked before its weights are fetched."""
    check_config(transformers.AutoConfig.from_pretrained(name, trust_remote_code=False))
    model, report = transformers.LlamaForCausalLM.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True
    )
    if report["missing_keys"]:  # transformers would fill them with random numbers
        raise ValueError(f"{name} lacks the weights {', '.join(sorted(report['missing_keys']))}")
    return model.requires_grad_(False)


def load_operators() -> SimpleNamespace:
    names = sorted(file.stem for file in PROJECT.glob("registry/*.yaml"))
    return SimpleNamespace(
        **{name: opreg.load(name, project=PROJECT, target="host", namespace="llm") for name in names}
    )


class Layer:
    """One decoder layer's weights. Projections that share an input are joined into one product."""

    def __init__(self, source: torch.nn.Module) -> None:
        attention, mlp = source.self_attn, source.mlp
        self.attention_norm = source.input_layernorm.weight
        self.qkv = torch.cat([attention.q_proj.weight, attention.k_proj.weight, attention.v_proj.weight])
        self.out = attention.o_proj.weight
        self.mlp_norm = source.post_attention_layernorm.weight
        self.gate_up = torch.cat([mlp.gate_proj.weight, mlp.up_proj.weight])
        self.down = mlp.down_proj.weight


class Llama:
    """The weights of a transformers model, and a forward pass in which torch computes no activation."""

    def __init__(self, source: transformers.LlamaForCausalLM, ops: SimpleNamespace) -> None:
        self.ops = ops
        self.config = source.config
        self.embedding = source.model.embed_tokens.weight
        self.frequency = source.model.rotary_emb.inv_freq
        self.layers = [Layer(layer) for layer in source.model.layers]
        self.final_norm = source.model.norm.weight
        self.head = source.lm_head.weight

    def forward(self, ids: torch.Tensor, start: int, cache: torch.Tensor) -> torch.Tensor:
        """The logits after `ids`: the whole prompt if `start` is 0, and else the one token at that position."""
        ops, eps, tokens = self.ops, self.config.rms_norm_eps, len(ids)
        position = torch.arange(start, start + tokens, dtype=torch.int32)
        heads, kv_heads = self.config.num_attention_heads, self.config.num_key_value_heads
        # One sequence owns the blocks in order, so a token's slot is its position.
        block_table = torch.arange(cache.shape[2], dtype=torch.int32)[None]
        length = torch.tensor([start + tokens], dtype=torch.int32)

        x = ops.embed(self.embedding, ids)
        for layer, (key_cache, value_cache) in zip(self.layers, cache, strict=True):
            qkv = ops.project(ops.norm(x, layer.attention_norm, eps=eps), layer.qkv)
            qk, value = qkv.view(tokens, heads + 2 * kv_heads, -1).split([heads + kv_heads, kv_heads], dim=1)
            qk = ops.rotate(qk, position[:, None, None], self.frequency)
            query, key = qk.split([heads, kv_heads], dim=1)
            ops.cache_write(key, value, key_cache.flatten(0, 1), value_cache.flatten(0, 1), position)
            if start == 0:
                by_head = [tensor.transpose(0, 1)[None] for tensor in (query, key, value)]
                attended = ops.prefill(*by_head)[0].transpose(0, 1)
            else:
                attended = ops.decode(query, key_cache, value_cache, block_table, length)
            x = ops.project_add(attended.reshape(tokens, -1), layer.out, x)
            gate_up = ops.project(ops.norm(x, layer.mlp_norm, eps=eps), layer.gate_up)
            x = ops.project_add(ops.gate(gate_up), layer.down, x)
        return ops.project(ops.norm(x[-1:], self.final_norm, eps=eps), self.head)

    def generate(
        self, prompt: list[int], count: int, temperature: float = 0.0, seed: int = 0
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """The next `count` tokens, each with the logits that it was drawn from."""
        config = self.config
        blocks = math.ceil((len(prompt) + count) / BLOCK_SIZE)
        cache = torch.empty(
            len(self.layers), 2, blocks, BLOCK_SIZE, config.num_key_value_heads, config.head_dim
        )
        generator = torch.Generator().manual_seed(seed)
        ids, start = torch.tensor(prompt), 0
        for _ in range(count):
            logits = self.forward(ids, start, cache)
            start += len(ids)
            noise = torch.rand(logits.shape, generator=generator)
            ids = self.ops.sample(logits, noise, temperature=temperature)
            yield int(ids), logits[0]


def check_request(config: transformers.PretrainedConfig, prompt: list[int], count: int) -> None:
    if not prompt:
        raise ValueError("the prompt has no tokens")
    if max(prompt) >= config.vocab_size:  # the lookup would give zeros
        raise ValueError(f"the prompt has token {max(prompt)}, but vocab_size is {config.vocab_size}")
    if len(prompt) + count > config.max_position_embeddings:
        raise ValueError(
            f"{len(prompt)} tokens of prompt and {count} new ones exceed max_position_embeddings, "
            f"{config.max_position_embeddings}; shorten the prompt or lower --tokens"
        )


def compare(
    source: transformers.LlamaForCausalLM, prompt: list[int], steps: list[tuple[int, torch.Tensor]]
) -> bool:
    """Says whether transformers gives the same greedy tokens and nearly the same logits, and prints how near."""
    # The model's own settings may sample, penalise repeats or stop early.
    source.generation_config = transformers.GenerationConfig(
        do_sample=False, max_new_tokens=len(steps), output_logits=True, return_dict_in_generate=True
    )
    ids = torch.tensor([prompt])
    expected = source.generate(ids, attention_mask=torch.ones_like(ids))
    tokens, logits = zip(*steps, strict=True)
    same = int((expected.sequences[0, len(prompt) :] == torch.tensor(tokens)).sum())
    expected_logits = torch.cat(expected.logits)
    difference = float((torch.stack(logits) - expected_logits).abs().max())
    largest = float(expected_logits.abs().max())
    print(f"{same} of {len(steps)} tokens are the same as transformers'")
    print(f"largest logit difference: {difference:.2g}, among logits up to {largest:.3g}")
    return same == len(steps) and difference <= TOLERANCE * largest


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=32, help="the most tokens to add (default: 32)")
    parser.add_argument("--temperature", type=float, default=0.0, help="0, the default, is greedy")
    parser.add_argument("--seed", type=int, default=0, help="for sampling (default: 0)")
    parser.add_argument("--compare", action="store_true", help="fail unless transformers agrees")
    arguments = parser.parse_args(words)
    if arguments.tokens < 1:
        parser.error("--tokens must be 1 or more")
    if not 0 <= arguments.temperature < math.inf:
        parser.error("--temperature must be finite, and 0 or more")
    if arguments.compare and arguments.temperature:
        parser.error("--compare needs greedy tokens; leave out --temperature")
    return arguments


def main(words: list[str] | None = None) -> None:
    arguments = parse_arguments(words)
    try:
        source = read_model(arguments.model)
        tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model, trust_remote_code=False)
        prompt = tokenizer.encode(arguments.prompt)
        check_request(source.config, prompt, arguments.tokens)
        model = Llama(source, load_operators())
    except (OSError, ValueError, UserError) as error:
        sys.exit(f"error: {error}")

    end = source.generation_config.eos_token_id
    end_tokens = end if isinstance(end, list) else [end]
    streamer = transformers.TextStreamer(tokenizer, skip_special_tokens=True)
    streamer.put(torch.tensor(prompt))
    steps = []
    for token, logits in model.generate(prompt, arguments.tokens, arguments.temperature, arguments.seed):
        streamer.put(torch.tensor([token]))
        if arguments.compare:
            steps.append((token, logits))
        if token in end_tokens:
            break
    streamer.end()
    if arguments.compare and not compare(source, prompt, steps):
        sys.exit(1)


if __name__ == "__main__":
    main()
