"""examples/llm gives what transformers gives, on a tiny random model."""

import importlib.util
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[1] / "examples/llm"
# The heads are grouped, and together wider than the hidden size. Large weights make attention depend on position.
TINY = {
    "vocab_size": 101,
    "hidden_size": 72,
    "intermediate_size": 88,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-3,
    "rope_parameters": {"rope_type": "default", "rope_theta": 500.0},
    "initializer_range": 0.2,
    "eos_token_id": None,
}


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def transformers(torch):
    return pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def llama(transformers, tmp_path_factory):
    """The script, in a copy of its project."""
    root = tmp_path_factory.mktemp("example") / "llm"
    shutil.copytree(EXAMPLE, root, ignore=shutil.ignore_patterns("build"))
    spec = importlib.util.spec_from_file_location("llama", root / "llama.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def folder(torch, transformers, tmp_path_factory):
    """A saved model, whose tokenizer has the words w0 to w101: one more than the model."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    path = tmp_path_factory.mktemp("model")
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**TINY))
    for name, weight in model.named_parameters():
        if "norm" in name:  # they start as ones, which would hide a mix-up
            torch.nn.init.uniform_(weight, 0.5, 1.5)
    model.save_pretrained(path)
    words = Tokenizer(models.WordLevel({f"w{index}": index for index in range(102)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(path)
    return path


@pytest.fixture(scope="module")
def source(llama, folder):
    return llama.read_model(str(folder))


@pytest.fixture(scope="module")
def model(llama, source):
    return llama.Llama(source, llama.load_operators())


@pytest.mark.parametrize("length", [1, 125], ids=["one token", "into a second block"])
def test_logits_and_tokens_are_those_of_transformers(torch, source, model, length):
    prompt = [(7 * index + 3) % 101 for index in range(length)]
    tokens, logits = zip(*model.generate(prompt, 6), strict=True)
    expected = source(torch.tensor([[*prompt, *tokens[:-1]]])).logits[0, length - 1 :]
    torch.testing.assert_close(torch.stack(logits), expected, rtol=0, atol=2e-4)
    assert list(tokens) == expected.argmax(-1).tolist()


def test_sampling_follows_the_softmax(torch, model):
    logits = torch.tensor([0.0, 2.0, -1.0, 1.0]).expand(4000, 4)
    noise = torch.rand(logits.shape, generator=torch.Generator().manual_seed(0))
    shares = model.ops.sample(logits, noise, temperature=2.0).bincount() / 4000
    torch.testing.assert_close(shares, (logits[0] / 2).softmax(0), rtol=0, atol=0.03)
    assert model.ops.sample(logits[:1], torch.zeros(1, 4), temperature=0.0).tolist() == [1]


def test_the_command_prints_and_compares(llama, folder, model, monkeypatch, capsys):
    monkeypatch.setattr(llama, "load_operators", lambda: model.ops)
    llama.main([str(folder), "w5 w9", "--tokens=3", "--compare"])
    text, verdict, _ = capsys.readouterr().out.splitlines()
    assert text.split() == ["w5", "w9", *(f"w{token}" for token, _ in model.generate([5, 9], 3))]
    assert verdict == "3 of 3 tokens are the same as transformers'"

    monkeypatch.setattr(model.ops, "rotate", lambda x, position, frequency: x)
    with pytest.raises(SystemExit, match=r"^1$"):
        llama.main([str(folder), "w5 w9", "--tokens=3", "--compare"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rope_parameters": {"rope_type": "linear", "factor": 2.0}}, "rope_type is 'linear'"),
        ({"attention_bias": True}, "attention_bias is True"),
        ({"mlp_bias": True}, "mlp_bias is True"),
        ({"hidden_act": "gelu"}, "hidden_act is 'gelu'"),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantization_config is .*gptq"),
        ({"head_dim": 128}, "head_dim is 128; add it to head_sizes in .*prefill.yaml and .*decode.yaml"),
    ],
)
def test_an_unsupported_configuration_is_refused(transformers, llama, tmp_path, change, cause):
    transformers.LlamaConfig(**TINY | change).save_pretrained(tmp_path)
    with pytest.raises(SystemExit, match=cause):
        llama.main([str(tmp_path), "w1"])


def test_another_architecture_is_refused(transformers, llama, tmp_path):
    transformers.GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(SystemExit, match="model_type is 'gpt2'"):
        llama.main([str(tmp_path), "w1"])


def test_missing_weights_are_refused(transformers, llama, folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    transformers.LlamaConfig(**TINY | {"num_hidden_layers": 3}).save_pretrained(tmp_path)
    with pytest.raises(SystemExit, match=r"lacks the weights model\.layers\.2\."):
        llama.main([str(tmp_path), "w1"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([""], "the prompt has no tokens"),
        (["w101"], "token 101, but vocab_size is 101"),
        (["w1", "--tokens=256"], "exceed max_position_embeddings, 256"),
    ],
)
def test_a_bad_request_is_refused(llama, folder, words, cause):
    with pytest.raises(SystemExit, match=cause):
        llama.main([str(folder), *words])
