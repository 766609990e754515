"""Enact: one package of a Charter, with its definition of done as the gate."""
