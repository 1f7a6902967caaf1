"""Checks of Weft as its users receive it."""
