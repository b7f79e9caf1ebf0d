"""Writes tiny models with random weights. PyTorch stays in a child, as it does in the server."""

import json
from unittest.mock import patch

import numpy as np
from PIL import Image

VIT = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def write_model(folder, model_type, processor_type, side, **config):
    import torch
    import transformers

    torch.manual_seed(0)
    settings = transformers.AutoConfig.for_model(model_type, image_size=side, **VIT | config)
    transformers.AutoModel.from_config(settings).save_pretrained(folder)
    processor = {
        "image_processor_type": processor_type,
        "size": {"height": side, "width": side},
        "image_mean": MEAN,
        "image_std": STD,
        "resample": 2,
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))


def write_cropping_dinov2(folder):
    """Its processor keeps only the middle of a picture, as the real model's does."""
    write_model(folder, "dinov2", "BitImageProcessor", 112, patch_size=8, initializer_range=0.01)
    path = folder / "preprocessor_config.json"
    crop = {"size": {"shortest_edge": 128}, "crop_size": {"height": 112, "width": 112}}
    path.write_text(json.dumps(json.loads(path.read_text()) | crop | {"do_center_crop": True}))


def on_a_cpu(has_bfloat16, spec, pictures):
    """A model's description and vectors, whatever this processor is. PyTorch emulates bfloat16."""
    from warmer.media.encoders.neural import devices, model, revisions

    with patch.multiple(devices, has_bfloat16=lambda _: has_bfloat16, has_amx=lambda _: True):
        encoder = model.NeuralEncoder(*revisions.pin(spec), "cpu")
    return encoder.describe(), np.array(encoder.encode(pictures, len(pictures)))


def layers_in_float32_and_int8(tokens, equal_weights):
    """What a tiny SigLIP's layers add to the tokens. Equal weights give the largest sums."""
    import torch
    import transformers

    from warmer.media.encoders.neural import int8_layers

    torch.manual_seed(0)
    tower = transformers.SiglipVisionModel(transformers.SiglipVisionConfig(**VIT)).eval()
    with torch.no_grad():
        for name, weights in tower.encoder.named_parameters():
            if "bias" in name:
                weights.normal_(std=0.3)
            elif equal_weights and "fc2" in name:
                weights.fill_(0.5)
        exact = tower.encoder(torch.from_numpy(tokens)).last_hidden_state
        int8_layers.quantise(tower)
        rounded = tower.encoder(torch.from_numpy(tokens)).last_hidden_state
    return exact.numpy() - tokens, rounded.numpy() - tokens


def clap_vectors(name, samples):
    """The real model's: alone, which its extractor marks as long, and beside a long sound."""
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(name).eval()
    extract = transformers.AutoFeatureExtractor.from_pretrained(name)
    batches = (
        extract(each, sampling_rate=48_000, return_tensors="pt")
        for each in ([samples], [samples, np.zeros(500_000)])
    )
    with torch.inference_mode():
        return [model.get_audio_features(**each).pooler_output[0].numpy() for each in batches]


def dinov3_vector(folder, photo):
    """By the steps of transformers' own processor, which needs torchvision only to resize."""
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(folder).eval()
    pixels = torch.from_numpy(np.array(Image.open(photo))).permute(2, 0, 1)[None] / 255
    size = [model.config.image_size] * 2
    pixels = torch.nn.functional.interpolate(pixels, size, mode="bilinear", antialias=True)
    pixels = (pixels - torch.tensor(MEAN)[:, None, None]) / torch.tensor(STD)[:, None, None]
    with torch.inference_mode():
        return torch.nn.functional.normalize(model(pixels).pooler_output)[0].numpy()
