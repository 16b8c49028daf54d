"""The NGRC and MNGRC: a ridge readout of the monomials of a delay line."""

from .family import PolynomialFamily

FAMILY = PolynomialFamily
