"""Imputers for holes in any table."""
