"""Everything between our prompts and the model server."""
