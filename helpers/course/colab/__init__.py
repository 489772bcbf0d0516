"""Writes the lessons for Google Colab, and sets a Colab runtime up for them."""
