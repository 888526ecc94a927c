"""Many runs side by side. Start at `joining.py`."""
