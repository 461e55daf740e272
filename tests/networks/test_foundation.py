"""CLAP against transformers, DreaMS against its plain form, and the loading of their weights."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from mstools.core.errors import MsError
from mstools.models import network_named
from mstools.models.networks.costs import multiply_adds
from mstools.models.networks.layers import KEPT_ROWS, Layout
from mstools.models.networks.running import built
from mstools.models.networks.weights import published_for
from tests.networks.published import dreams_tensors, plain_dreams, tiny
from tests.networks.test_layers import layout
from tests.networks.test_training import peaky, trained

REAL = "laion/clap-htsat-fused"


def body(name, weights, bins, *params):
    params = network_named(name).params([f"weights={weights}", *params])
    published = published_for(name, params)
    network = built(name, Layout(params | {"sizes": published.sizes}, (1, 1, bins), 0)).body
    lacking = network.load_state_dict(published.body, strict=False).missing_keys
    assert {key.rpartition(".")[0] for key in lacking} <= {"1", "1.inner.tokens.lines"}
    return network.eval()


def theirs(weights):
    from transformers import ClapAudioModelWithProjection

    model = ClapAudioModelWithProjection.from_pretrained(weights, enable_fusion=False).eval()
    return lambda x: torch.nn.functional.normalize(
        model(x[:, : x.shape[1] // 64 * 64].view(len(x), 1, -1, 64)).audio_embeds
    )


@pytest.mark.parametrize("bins", [128, 900, 4032])
def test_embeddings_and_gradients_are_those_of_transformers(bins):
    x = torch.rand(3, bins, generator=torch.manual_seed(0), requires_grad=True)
    found, wanted = body("clap", tiny("clap"), bins)(x), theirs(tiny("clap"))(x)
    torch.testing.assert_close(found, wanted)
    assert torch.pdist(wanted).min() > 1e-3
    gradients = [torch.autograd.grad(own[:, 0].sum(), x)[0] for own in (found, wanted)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-7)


def test_the_real_weights_give_the_embeddings_of_transformers():
    try:
        ours = body("clap", REAL, 900)
    except MsError as error:
        if "out of reach" not in str(error):
            raise
        pytest.skip(str(error))
    # In decibels, as the published statistics expect.
    x = 30 * torch.randn(2, 900, generator=torch.manual_seed(0)) - 30
    with torch.no_grad():
        torch.testing.assert_close(ours(x), theirs(REAL)(x), rtol=0, atol=2e-6)
    assert sum(each.numel() for each in ours.parameters()) == 27_534_488 + 656_384


def test_published_sizes():
    assert multiply_adds("fact", layout("fact", 900)) / 1e9 == pytest.approx(5.9, abs=0.05)
    with torch.device("meta"):
        encoder = built("dreams", layout("dreams", 900)).body[0]
    assert sum(each.numel() for each in encoder.state_dict().values()) == 95_549_381


def test_dreams_is_its_plain_form():
    x = torch.rand(3, 300, generator=torch.manual_seed(0))
    wanted = torch.stack([plain_dreams(dreams_tensors(), spectrum) for spectrum in x])
    torch.testing.assert_close(body("dreams", tiny("dreams"), 300)[0](x), wanted, atol=1e-4, rtol=0)


def test_a_large_batch_gives_the_gradients_of_its_parts():
    network, x = body("clap", tiny("clap"), 128)[1], torch.rand(KEPT_ROWS + 8, 2, 64)
    network.cached, weights = 8, list(network.parameters())
    found, wanted = (
        torch.autograd.grad(run(x)[:, 0].sum(), weights) for run in (network, network.inner)
    )
    torch.testing.assert_close(found, wanted, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("bins", [64, 900])
def test_the_articles_tokens_hear_every_whole_line(bins):
    x = torch.rand(1, bins, requires_grad=True)
    body("clap", tiny("clap"), bins, "tokens=projected")(x)[0, 0].backward()
    assert (x.grad[0] != 0).tolist() == [at < bins // 64 * 64 for at in range(bins)]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_checkpoint_of_fact_is_read_and_nothing_in_it_is_run(tmp_path):
    tensors = {
        key.replace("audio_model.", "backbone.").replace("audio_projection.", "proj_head."): values
        for key, values in load_file(tiny("clap") / "model.safetensors").items()
    }
    others = {"criterion": torch.nn.CrossEntropyLoss(), "engine": Trap(tmp_path / "sprung")}
    torch.save({"model": tensors} | others, path := tmp_path / "fact.pt")
    found, wanted = (
        published_for("fact", network_named("fact").params([f"weights={source}"])).body
        for source in (path, tiny("clap"))
    )
    assert not (tmp_path / "sprung").exists()
    torch.testing.assert_close(found, wanted)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("1.blocks.0.output.dense.bias", None, "lacks the tensor .*1.blocks.0.output.dense.bias"),
        ("linear2.weight", None, "lacks the tensor audio_projection.linear2.weight"),
        ("batch_norm.running_var", None, "lacks the tensor"),
        ("patch_embed.norm.bias", lambda values: values * np.nan, "holds NaN"),
        ("linear1.weight", lambda values: values[:, :3].clone(), "do not fit each other"),
        ("blocks.0.attention.self.key.weight", lambda values: values[0].clone(), "do not fit"),
    ],
)
def test_a_missing_or_wrong_tensor_is_an_error(tmp_path, part, change, message):
    path = shutil.copytree(tiny("clap"), tmp_path / "clap") / "model.safetensors"
    tensors = load_file(tiny("clap") / path.name)
    values = tensors.pop(key := next(key for key in tensors if key.endswith(part)))
    save_file(tensors | ({key: change(values)} if change else {}), path)
    with pytest.raises(MsError, match=f"clap: .*{message}"):
        trained(peaky(12, 1).matrix(), "clap", weights=path.parent)


def test_dreams_with_half_a_layer_is_an_error(tmp_path):
    tensors = dreams_tensors()
    del tensors["transformer_encoder.atts.1.weights"]
    save_file(tensors, path := tmp_path / "dreams.safetensors")
    with pytest.raises(MsError, match=r"lacks the tensor transformer_encoder\.atts\.1"):
        body("dreams", path, 300)


class EmptyHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(404)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


def test_weights_out_of_reach_are_named_and_never_replaced(sh):
    peaky(12, 1).write(sh.folder / "a.csv")
    sh("ms-bin a.csv -o a.h5 && echo text > cut.pt")
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        sh.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        sh.env |= {"HF_HOME": str(sh.folder / "hub"), "HF_HUB_CACHE": str(sh.folder / "hub")}
        line = sh.fails("ms-train --model clap a.h5 -o m.h5")
        hub.shutdown()
    assert f"{REAL}: the weights are out of reach" in line
    assert "cut.pt: the weights are damaged" in sh.fails(
        "ms-pretrain --weights cut.pt a.h5 -o m.h5"
    )
    assert "--weights FILE" in sh.fails("ms-train --model dreams a.h5 -o m.h5", 2)
    assert not (sh.folder / "m.h5").exists()


def test_the_fused_attention_of_other_precisions_agrees():
    network, x = body("clap", tiny("clap"), 900), torch.rand(3, 900)
    torch.testing.assert_close(network(x), network.double()(x.double()).float())
