"""A digest of a Cloud Run service's errors. We count and cluster them; the model only explains.

    sources   reads the entries that match a `Query`, from gcloud or from a saved export
    clusters  counts them by kind of error and by time, and writes that as redacted Markdown
    digest    the entry point: runs those two, then asks a model with no tools for likely causes

The model sees only the redacted Markdown, never the raw entries.
"""
