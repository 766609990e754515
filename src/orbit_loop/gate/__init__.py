"""The gate: the steps that verify an agent's claim of DONE."""
