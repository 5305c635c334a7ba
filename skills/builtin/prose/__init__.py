"""What the text skills are made of: the LLM where there is one, and keywords and extracts where there is none."""
