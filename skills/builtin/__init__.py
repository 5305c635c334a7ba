"""The skills that ship with the product. Their modules import heavy libraries only when a skill is called."""
