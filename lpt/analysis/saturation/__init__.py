"""Saturation: a CPU without VNNI adds two products of codes in 16 bits, and clips the sum."""
