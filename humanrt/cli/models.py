"""`humanrt models`."""

from typing import Annotated

import typer

from ..errors import InputError, closest

_B_FAMILY = {
    "bl.ecoset": "recurrent; the authors' weights, downloaded (also: bl)",
    "bl.random": "recurrent, with lateral connections; untrained",
    "b-u.random": "BL unrolled, with no shared weights; untrained",
    "b.random": "the feedforward baseline; untrained",
    "b-k.random": "B with larger kernels; untrained",
    "b-f.random": "B with more feature maps; untrained",
    "b-d.random": "B at twice the depth; untrained",
}
_DIGITS = {
    "ora-resnet": "reconstruction-guided attention; trained weights included",
    "ora-2conv.random": "the same, on a two-layer encoder; untrained",
    "cnn-resnet.random": "a plain CNN on the first encoder; untrained",
    "cnn-2conv.random": "a plain CNN on the second; untrained",
    "capsnet.random": "the original capsule network; untrained",
}


def models(
    search: Annotated[
        str | None,
        typer.Argument(help='List every name that holds this word, or what "convnext_*" means.'),
    ] = None,
) -> None:
    """List the networks that `compare` takes by name."""
    import timm

    from ..networks.names import PAPER_NETWORKS, expand, is_wildcard

    trained = timm.list_pretrained()
    if search is not None:
        untrained = [
            f"{name}.random" for name in timm.list_models() if not timm.is_model_pretrained(name)
        ]
        names = (*_B_FAMILY, *_DIGITS, *trained, *untrained)
        found = [name for name in names if search.lower() in name.lower()]
        if is_wildcard(search):
            found = expand(search)
        if not found:
            raise InputError(f"No model matches {search!r}.{closest(search, timm.list_models())}")
        print("\n".join(found))
        return
    sections = {
        "The B family (Spoerer et al. 2020)": _B_FAMILY,
        "The paper's feedforward networks, from timm": {
            name: what for what, name in PAPER_NETWORKS.items()
        },
        "For digits (Ahn et al. 2022)": _DIGITS,
        "Any other": {
            "NAME": f"one of timm's {len(trained):,} trained networks: humanrt models WORD",
            "NAME.random": "any network, untrained and seeded",
            "NAME@FILE": "any network, with weights from a file",
            "NAME~small, ~fovea, ~brief": "a network, shown a reduced view of each image",
            "NAME~own, ~fitted": "its own outputs as evidence, or fitted readouts",
            "NAME+NAME": "an ensemble",
            '"convnext_*"': "every trained architecture that fits",
        },
    }
    print(
        "\n\n".join(
            "\n".join([title, *(f"  {name:<29}{what}" for name, what in rows.items())])
            for title, rows in sections.items()
        )
    )
