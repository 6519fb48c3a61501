"""Images reach the model, and a part of a message that cannot is refused."""

import copy
from functools import cache

import pytest
import torch
import transformers
from PIL import Image
from support.tiny_models import ARCHITECTURES, tiny_model, tiny_network
from support.tokenizers import load_tokenizer

import maskwright as mw
from maskwright.models.backends.base import Encoded, Media, Read, Session
from maskwright.models.images import open_image

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def asking(*parts, role="user"):
    return [{"role": role, "content": [*parts, {"type": "text", "text": "What is this?"}]}]


def picture(source):
    return {"type": "image", "image": source}


def square(colour):
    return Image.new("RGB", (40, 40), colour)


@cache
def tiny_parts():
    """SmolVLM's own processor, with images of one small tile, and a network of random weights."""
    processor = transformers.AutoProcessor.from_pretrained(SMOLVLM, image_seq_len=1)
    images = processor.image_processor
    images.do_image_splitting, images.max_image_size = False, {"longest_edge": 64}
    images.size = {"longest_edge": 64}
    config = transformers.AutoConfig.from_pretrained(SMOLVLM)
    for part in (config.text_config, config.vision_config):
        part.update({"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1})
        part.update({"num_attention_heads": 2, "initializer_range": 0.5})
    config.text_config.update({"num_key_value_heads": 2, "head_dim": 8})
    config.vision_config.image_size = 64
    config.initializer_range = 0.5
    torch.manual_seed(0)
    network = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float32)
    return network.eval(), processor


@pytest.fixture(scope="module")
def model():
    return mw.wrap(*tiny_parts())


def test_answers_are_those_of_transformers_with_any_number_of_images(model):
    network, processor = tiny_parts()
    red, blue = picture(square("red")), picture(square("blue"))
    prompts = [asking(red), asking(blue), asking(), asking(red, blue)]
    results = model.run(prompts, max_tokens=5)
    for prompt, result in zip(prompts, results, strict=True):
        inputs = processor.apply_chat_template(
            prompt, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )
        assert result.tokens == network.generate(**inputs, max_new_tokens=5)[0, -5:].tolist()
    assert results[0].tokens != results[1].tokens


def test_every_verb_sees_the_image(model):
    red, blue = asking(picture(square("red"))), asking(picture(square("blue")))
    tables = model.classify([red, blue], ["1", "22"])
    assert tables[0] != pytest.approx(tables[1], 1e-3, 0)
    output = mw.regex("[0-9]{3}")
    assert "".join(model.stream(red, output)) == model.trace(red, output).text
    assert output.matches(model.generate(red, output, beams=2))


def test_plain_text_reaches_a_template_that_wants_parts(model):
    assert model.run("What is this?", max_tokens=4) == model.run(asking(), max_tokens=4)
    assert "Hello" in model._backend.render_chat([{"role": "user", "content": "Hello"}], {})


def test_a_file_is_read_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # Taken with the camera on its side.
    Image.new("RGBA", (4, 2), (0, 0, 0, 0)).save(tmp_path / "a.png", exif=exif)
    image = open_image(str(tmp_path / "a.png"))
    assert (image.size, image.mode, image.getpixel((0, 0))) == ((2, 4), "RGB", (255, 255, 255))


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        (asking(picture("http://127.0.0.1/a.png")), "nothing is fetched"),
        (asking({"type": "image", "url": "https://127.0.0.1/a.png"}), "nothing is fetched"),
        (asking({"type": "image_url", "image_url": {"url": "data:,"}}), "nothing is fetched"),
        (asking(picture("no-such-file.png")), "cannot read the image"),
        (asking(picture(__file__)), "cannot read the image"),
        (asking({"type": "image"}), "a file's path or a PIL image"),
        (asking({"type": "audio", "audio": "a.wav"}), "cannot be read"),
        (asking({"type": "video", "video": "a.mp4"}), "cannot be read"),
        (asking({"type": "thinking", "thinking": "Hmm"}), "would drop"),
        (asking(square("red")), "cannot be read"),
        ([{"role": "user", "content": square("red")}], "a str or a list of parts"),
        ([{"role": "user", "content": "Hi", "images": ["a.png"]}], "beside its content"),
    ],
)
def test_what_cannot_be_read_is_refused(model, messages, words):
    with pytest.raises(mw.UsageError, match=words):
        model.generate(messages, bool)


def test_an_image_is_never_dropped():
    network, processor = tiny_parts()
    messages = asking(picture(square("red")))
    with pytest.raises(mw.UsageError, match="reads text only"):
        tiny_model("smollm2").generate(messages, bool)
    with pytest.raises(mw.UsageError, match=r"wrap\(model, processor\)"):
        mw.wrap(network, processor.tokenizer).generate(messages, bool)
    blind = copy.copy(processor)
    blind.chat_template = "{% for part in messages[0].content %}{{ part.text }}{% endfor %}"
    with pytest.raises(mw.UsageError, match="would drop"):
        mw.wrap(network, blind).generate(messages, bool)


def test_parts_of_text_work_on_any_chat_model():
    model = tiny_model("smollm2")
    assert model.run(asking(), max_tokens=3) == model.run("What is this?", max_tokens=3)


TEXT = {**ARCHITECTURES["llama"], "vocab_size": 50300, "head_dim": 8}
PATCHES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
PATCHES |= {"num_attention_heads": 2, "image_size": 8, "patch_size": 4}
MROPE = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
MARKS = [[0, 0, 1, 1, 1, 1, 0, 0]]
FAMILIES = {
    "llava": (
        {
            "text_config": {"model_type": "llama", **TEXT},
            "vision_config": {"model_type": "clip_vision_model", **PATCHES},
        },
        {"pixel_values": (1, 3, 8, 8)},
    ),
    # An image's tokens all see each other.
    "gemma3": (
        {"text_config": TEXT, "vision_config": PATCHES, "mm_tokens_per_image": 4},
        {"pixel_values": (1, 3, 8, 8), "token_type_ids": MARKS},
    ),
    # An image's positions have rows and columns.
    "qwen2_vl": (
        {
            "text_config": {**TEXT, "rope_parameters": MROPE},
            "vision_config": {
                "depth": 1,
                "embed_dim": 16,
                "hidden_size": 16,
                "num_heads": 2,
                "patch_size": 2,
            },
        },
        {"pixel_values": (16, 24), "image_grid_thw": [[1, 4, 4]], "mm_token_type_ids": MARKS},
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_other_families_lay_out_their_images_as_in_generate(family):
    settings, shapes = copy.deepcopy(FAMILIES[family])
    config = transformers.AutoConfig.for_model(family, **settings)
    config.image_token_id = 9
    torch.manual_seed(0)
    network = transformers.AutoModelForImageTextToText.from_config(config).eval()
    inputs = {
        name: torch.randn(shape) if name == "pixel_values" else torch.tensor(shape)
        for name, shape in shapes.items()
    }
    prompt = (5, 6, 9, 9, 9, 9, 7, 8)
    expected = network.generate(
        torch.tensor([prompt]),
        **inputs,
        max_new_tokens=4,
        output_logits=True,
        return_dict_in_generate=True,
    )
    backend = mw.wrap(network, load_tokenizer("gpt2"))._backend
    session, tokens = Session(Encoded(prompt, Media(inputs))), expected.sequences[0, 8:].tolist()
    for count in (0, 2, 3):
        (logits,) = backend.read([Read(session.extended(tokens[:count]))], [])
        assert logits.numpy() == pytest.approx(expected.logits[count].numpy(), abs=1e-3)


def test_a_text_part_keeps_what_else_it_tells_the_template():
    tokenizer = copy.copy(load_tokenizer("gpt2"))
    tokenizer.chat_template = "{% set p = messages[0].content[0] %}{{ p.to }}:{{ p.text }}"
    model = mw.wrap(tiny_network("gpt2"), tokenizer)
    messages = [{"role": "user", "content": [{"type": "text", "text": "Hi", "to": "de"}]}]
    assert model.run(messages, max_tokens=3) == model.run("de:Hi", max_tokens=3, chat=False)
