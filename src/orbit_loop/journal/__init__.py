"""Durable records: the events of a loop, its lock, and the breakers that all loops share."""
