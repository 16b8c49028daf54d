"""The memristor paper's classifiers, which read a window of virtual nodes."""

from torchres.models.windows.classifier import WindowClassifier

__all__ = ["WindowClassifier"]
