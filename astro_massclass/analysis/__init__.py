"""From classes to luminosities, temperatures and counts."""
