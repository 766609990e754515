"""Summit: several engines review the work and propose fixes, and an arbiter picks one."""
