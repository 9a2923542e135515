"""The same jobs in other libraries."""
