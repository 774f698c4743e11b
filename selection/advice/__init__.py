"""Which option suits an instance, learnt from the scores of others, after Kling (2022)."""
