"""Parent loops: start child loops as the core's scheduler says, and record how they end."""
