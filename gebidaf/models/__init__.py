"""One short file for each model, to be read with its paper open."""

from gebidaf.backend import precision
from gebidaf.config import Architecture
from gebidaf.data.batches import blank_batch
from gebidaf.layers.dropout import Dropout
from gebidaf.models.baseline import Baseline
from gebidaf.models.charbidaf import CharBiDAF
from gebidaf.models.gebidaf import GEBiDAF
from gebidaf.models.gebidaf_plus import GEBiDAFPlus
from gebidaf.models.network import Network

MODELS: dict[str, type[Network]] = {
    "baseline": Baseline,
    "gebidaf": GEBiDAF,
    "bidaf": CharBiDAF,
    "charbidaf": CharBiDAF,
    "charbidaf_attention": CharBiDAF,
    "gebidaf_plus": GEBiDAFPlus,
}


def build_network(architecture: Architecture, mixed_precision: bool = False) -> Network:
    """A network with fresh weights."""
    with precision("mixed_bfloat16" if mixed_precision else "float32"):
        network = MODELS[architecture.model_name](architecture)
    drop = Dropout()
    network(blank_batch(architecture), drop=drop)
    network.dropout_units = drop.units_used
    return network
