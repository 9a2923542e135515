"""What the site needs beyond the Markdown in docs/. `docs_hook.py` hands it to MkDocs."""
