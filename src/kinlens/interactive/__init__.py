"""The state behind the web UI: cached photos, landmarks, pairs and the quiz."""
