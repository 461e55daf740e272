"""Each network's settings, with its paper's as the defaults."""

from dataclasses import replace

from mstools.core.record import record
from mstools.models.interface import CLASS_WEIGHT, Configurable, Setting


@record
class Network(Configurable):
    builder: str  # a module beside this one, and its function from a Layout to a Classifier
    settings: dict[str, Setting]

    @property
    def shaping(self) -> list[str]:
        """Name the settings that trained weights depend on."""
        own = (key for key in self.settings if key not in TRAINING or key == "scale")
        return [key for key in own if not key.endswith(("dropout", "vote"))]


def _choice(*words: str) -> Setting:
    return Setting(words[0], words=words)


def _dropout(rate: float) -> Setting:
    return Setting(rate, float, ("0",), most=0.95)


def _size(default: int) -> Setting:
    return Setting(default, int, most=100_000)


# MSMCE's.
TRAINING = {
    "epochs": Setting(64, int),
    "batch_size": Setting(32, int),
    "optimizer": _choice("adam", "adamw", "rmsprop"),
    "learning_rate": Setting(1e-3, float),
    "weight_decay": Setting(1e-5, float, ("0",)),
    "clip": Setting(0, float, ("0",)),
    **CLASS_WEIGHT,
    "sampling": _choice("shuffled", "weighted"),
    "validation": Setting(0.167, float, ("0",), most=0.5),
    "monitor": _choice("loss", "accuracy"),
    "patience": Setting(10, int),
    "patience_steps": Setting(0, int, ("0",)),
    "plateau": Setting(5, int, ("0",)),
    "plateau_factor": Setting(0.1, float, most=1),
    "augment": _choice("none", "intensity"),
    "channel_dropout": _dropout(0),
    "pretrain": _choice("none", "triplet", "simclr"),
    "pretrain_epochs": Setting(100, int),
    "margin": Setting(1.0, float),
    "negatives": _choice("sampled", "hardest"),
    "unlabelled": _choice("class", "skip"),
    "temperature": Setting(0.5, float),
    "denominator": _choice("negatives", "all"),
    "freeze": _choice("none", "backbone"),
    "scale": _choice("rms", "none"),
    "precision": _choice("auto", "float32", "bfloat16"),
    "threads": Setting("auto", int, ("auto",), most=1024),
}


def _training(**defaults: float | str) -> dict[str, Setting]:
    return TRAINING | {key: replace(TRAINING[key], default=own) for key, own in defaults.items()}


_CNN = {"shrink": Setting(1, int, most=16)}
_MSMCE = {
    "stage": _choice("concatenation", "channels", "encoder"),
    "encoder_hidden": _size(2048),
    "embedding": _size(1024),
    "channels": _size(256),
    "msmce_dropout": _dropout(0.5),
}
_SEGMENT = {"segment": _size(1000)}
_LSTM = {"hidden": _size(2048), "layers": Setting(2, int, most=64), "dropout": _dropout(0.5)}
_TRANSFORMER = _LSTM | {"layers": Setting(1, int, most=64), "heads": _size(4)}

RESNET50 = Network("resnet.resnet50", _CNN | TRAINING)
DENSENET121 = Network("densenet.densenet121", _CNN | TRAINING)
EFFICIENTNET = Network("efficientnet.efficientnet_b0", _CNN | TRAINING)
LSTM = Network("sequences.lstm", _SEGMENT | _LSTM | TRAINING)
TRANSFORMER = Network(
    "sequences.transformer", _SEGMENT | {"embedding": _size(1024)} | _TRANSFORMER | TRAINING
)
MSMCE_RESNET50, MSMCE_DENSENET121, MSMCE_EFFICIENTNET = (
    replace(backbone, settings=_MSMCE | backbone.settings)
    for backbone in (RESNET50, DENSENET121, EFFICIENTNET)
)
MSMCE_LSTM = replace(LSTM, settings=_MSMCE | _LSTM | TRAINING)
MSMCE_TRANSFORMER = replace(TRANSFORMER, settings=_MSMCE | _TRANSFORMER | TRAINING)
# Where the article and its code differ, these are the code's.
MS1FORMER = Network(
    "ms1former.ms1former",
    {"embedding": _size(192), "heads": _size(8), "hidden": _size(512), "dropout": _dropout(0.2)}
    | _training(
        epochs=200,
        batch_size=8,
        weight_decay=0,
        clip=0.5,
        class_weight="none",
        validation=0.2,
        monitor="accuracy",
        patience=1,
        patience_steps=1000,
        plateau=0,
    ),
)
MSPECTRAAI = Network(
    "mspectraai.mspectraai",
    {"hidden": _size(128), "dropout": _dropout(0.2), "vote": _choice("hard", "soft")}
    | _training(epochs=10, optimizer="rmsprop", weight_decay=0, class_weight="none", validation=0),
)
RESNET18 = Network("resnet.resnet18", _CNN | _training(batch_size=8))

_FINE_TUNING: dict[str, float | str] = {
    "epochs": 25,
    "batch_size": 256,
    "optimizer": "adamw",
    "learning_rate": 5e-5,
    "weight_decay": 0.01,
    "sampling": "weighted",
    "plateau": 0,
}
_CLAP = {
    "weights": Setting("laion/clap-htsat-fused", text=True),
    "tokens": _choice("spectrogram", "projected"),
    "dropout": _dropout(0.1),
}
CLAP, FACT, CLAP_SIMCLR = (
    Network(
        "clap.clap",
        _CLAP | _training(**_FINE_TUNING, augment="intensity", channel_dropout=0.1, pretrain=loss),
    )
    for loss in ("none", "triplet", "simclr")
)
DREAMS = Network(
    "dreams.dreams",
    {"weights": Setting("", text=True), "dropout": _dropout(0.1)}
    | _training(**_FINE_TUNING, pretrain="triplet"),
)
