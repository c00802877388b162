"""The settings of extraction by a model."""

from rotulus.model.settings import Setting

MODEL_SETTINGS: dict[str, Setting] = {}
