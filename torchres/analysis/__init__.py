"""Is it stable, periodic or chaotic, and where does that change? And how good is a prediction?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
