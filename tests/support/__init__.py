"""Builders and runners that several tests share."""
