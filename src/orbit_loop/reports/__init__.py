"""Each test's name and outcome, from the report of whatever runner a check starts."""
