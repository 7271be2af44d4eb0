"""Compares class maps with references and with each other. No torch."""
