"""Which front end reads which voice."""

from espnet_lite.text.alphabetic import AlphabeticFrontend
from espnet_lite.text.english import EnglishFrontend
from espnet_lite.text.frontend import Frontend
from espnet_lite.text.imported import Espnet1Frontend
from espnet_lite.text.mandarin import MandarinFrontend
from espnet_lite.text.spec import TextSpec


def frontend_for(spec: TextSpec, *, skip_unknown: bool = False) -> Frontend:
    by_language: dict[str, type[Frontend]] = {"en": EnglishFrontend, "zh": MandarinFrontend}
    kind = Espnet1Frontend if spec.front_end == "espnet1" else by_language.get(spec.language, AlphabeticFrontend)
    return kind(spec, skip_unknown=skip_unknown)
