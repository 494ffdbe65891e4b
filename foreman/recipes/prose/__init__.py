"""Drafting and editing prose in the user's own voice. No file of the user's is written unasked.

writing   the entry points, `draft` and `edit`
profiles  finds the voice guide and the writing samples, and creates their first files
bundle    copies the files that the model is shown, and finds which of them it read
losses    compares an edit with its original, for lost numbers, quotations and URLs
"""
