"""FACT's prediction as its code does it: transformers' CLAP in float32, and a small head."""

import sys

import h5py
import numpy as np
import torch
from torch import nn
from transformers import ClapAudioModelWithProjection, logging

weights, bundle, spectra, device, output = sys.argv[1:]
logging.set_verbosity_error()
logging.disable_progress_bar()
clap = ClapAudioModelWithProjection.from_pretrained(
    weights, enable_fusion=False, dtype=torch.float32
)
head = nn.Sequential(
    nn.Linear(512, 512), nn.BatchNorm1d(512), nn.ReLU(), nn.Dropout(0.5), nn.Linear(512, 2)
)
with h5py.File(bundle) as file:
    arrays = file["uns/mstools/arrays"]
    gain = arrays["model.state.gain"][0]
    for name, module in (
        ("head", head),
        ("body.0.norm", clap.audio_model.audio_encoder.batch_norm),
    ):
        for key, values in module.state_dict().items():
            values.copy_(torch.from_numpy(arrays[f"model.state.{name}.{key}"][...]))
clap, head = clap.eval().to(device), head.eval().to(device)
x, answers = torch.from_numpy(np.load(spectra)["x"]) * gain, []
with torch.no_grad():
    for batch in x[:, : x.shape[1] // 64 * 64].split(32):
        embeddings = clap(batch.reshape(len(batch), 1, -1, 64).to(device)).audio_embeds
        answers += head(nn.functional.normalize(embeddings)).softmax(1)[:, 1].tolist()
np.savetxt(output, answers)
