"""The studies behind the three papers' figures."""
