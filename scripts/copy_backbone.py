"""Copy MobileNet's pretrained weights from the Hugging Face hub into the shipped `dense`, where training finds them.

    python scripts/copy_backbone.py

Training leaves them as they are, so this is needed only for another backbone, and then `train-shipped` is too.
"""

from dataclasses import replace

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from greycard.estimators import registry
from greycard.estimators.migration import load_model
from greycard.models.backbone.mobilenet import PRETRAINED, MobileNet
from greycard.training.dense import MOBILENET


def from_the_hub():
    """With the matrices at half precision, as a model file holds them."""
    published = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    wanted = {name: published[name] for name in MobileNet().state_dict()}
    return {name: values.astype(np.float16) if values.ndim > 1 else values for name, values in wanted.items()}


if __name__ == "__main__":
    model = load_model(path := registry.shipped_path("dense"))
    copied = {f"0.{MOBILENET}{name}": values for name, values in from_the_hub().items()}
    replace(model, weights=model.weights | copied).save(path, overwrite=True)
