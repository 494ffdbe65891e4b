"""How much quota is left, and who should take which role."""
