"""Plans that an LLM proposes. It widens what is understood, and never what may be done."""
