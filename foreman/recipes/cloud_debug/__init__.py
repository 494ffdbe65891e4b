"""A digest of a Cloud Run service's errors. We count and cluster them; the model only explains."""
