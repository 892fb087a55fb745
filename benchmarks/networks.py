"""The networks that the benchmarks score on delorme2004."""

import timm

import humanrt

DINO = "vit_small_patch14_dinov2.lvd142m"
DINO_LABEL = f"{DINO} (224 px)"
FOUR = ["resnet18.a1_in1k", "resnet50.a1_in1k", "convnext_tiny.fb_in1k", DINO_LABEL]


def load(label: str, view: str | None = None) -> "str | humanrt.Network":
    """Return what `compare` takes. DINOv2's own 518 px would be larger than the photographs."""
    if label != DINO_LABEL:
        return f"{label}~{view}" if view else label
    module = timm.create_model(DINO, pretrained=True, img_size=224)
    return humanrt.load_model(module, view=view or (), cache_key="224")
