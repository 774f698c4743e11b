"""Workers and their supervision.

    supervisor ── backend ── keeper ── runner

The runner is the only process that executes relations and systems. Its keeper watches it from
outside, replaces it and places blame. A backend starts keepers, here or inside Ray actors. So when
the supervisor loses a worker, the fault is the infrastructure's and never the simulator's.
"""
