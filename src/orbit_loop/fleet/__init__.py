"""Run a loop on Temporal. There is no loop logic here: a worker runs the ordinary driver.

Temporal decides which worker has a loop, notices when that worker dies, and delivers the user's messages.
The journal travels through the git remote (`shared_log.py`). Each push must be a fast-forward, which shuts
out a worker that has been replaced.
"""
