"""model.json, the list [idim, odim, options] from which a model is rebuilt."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.errors import UserError, require
from espnet_lite.files import PathLike, read_json, write_json
from espnet_lite.models import registry
from espnet_lite.text.spec import TextSpec


@dataclass(frozen=True)
class Description:
    idim: int
    odim: int
    options: dict[str, Any]  # all flags of the training run, and under `specs` those of its data
    source: str = "model.json"

    @classmethod
    def read(cls, path: PathLike) -> Self:
        content = read_json(path)
        require(
            isinstance(content, list) and [type(item) for item in content] == [int, int, dict],
            f"{path}: expected the list [idim, odim, options]. Name the model.json that training wrote.",
        )
        return cls(content[0], content[1], content[2], str(path))

    def write(self, path: PathLike) -> None:
        write_json(path, [self.idim, self.odim, dict(sorted(self.options.items()))])

    def features(self, name: str = "features") -> FeatureSpec | None:
        found = self.options.get("specs", {}).get(name)
        return FeatureSpec.of(found) if found else None

    @property
    def output_features(self) -> FeatureSpec | None:
        """The spec of what `inference` returns."""
        return self.features("stft" if self.options.get("use_cbhg") else "features")

    @property
    def speakers(self) -> list[str]:
        """The rows of the model's speaker table, if it has one."""
        return list(self.options.get("speakers") or [])

    @property
    def speaker_vectors(self) -> dict[str, list[float]]:
        return dict(self.options.get("speaker_vectors") or {})

    @property
    def text(self) -> TextSpec | None:
        found = self.options.get("specs", {}).get("text")
        return TextSpec.of(found) if found else None

    def build(self, named: str | type | None = None) -> Any:
        """The untrained model. A file can select only a built-in class; any other must be `named`."""
        saved = str(self.options.get("model_module", registry.DEFAULT))
        if named is None and not registry.built_in_name(saved):
            raise UserError(
                f"{self.source} asks for the class '{saved}', which is not built in, and a file may not run "
                f"code. If you trust that class, name it yourself: --model-module {saved}"
            )
        model_class = named if isinstance(named, type) else registry.model_class(named or saved)
        # The weights that training started from are no longer needed.
        return model_class(self.idim, self.odim, argparse.Namespace(**self.options | {"pretrained_model": None}))


def load_model(
    path: PathLike, conf: PathLike | None = None, named: str | type | None = None
) -> tuple[Any, Description]:
    """A checkpoint's model, in eval mode. `conf` is by default the model.json beside it."""
    require(Path(path).is_file(), f"{path}: no such checkpoint. Check the path, or train first.")
    description = Description.read(conf or Path(path).with_name("model.json"))
    model = description.build(named)
    model.load_pretrained_model(path)
    return model.eval(), description
