"""What Google says about driving agy from other software."""

TERMS = """\
Google's FAQ allows `agy -p` for direct scripting and CI. It says that wrapping agy in third-party
agents or applications is not supported on consumer plans, and that reaching Antigravity through
third-party software with an Antigravity login violates the terms and can end in suspension. For
such use it recommends Gemini Enterprise or an AI Studio API key, which --inherit-auth uses.
Read https://antigravity.google/docs/faq and https://antigravity.google/terms, and decide."""
