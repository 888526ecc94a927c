"""Users' files, read into counts for single cells or depth for bulk."""
