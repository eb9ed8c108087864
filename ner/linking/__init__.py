"""Decide the entity id of each mention. `linker.LINK_PASSES` lists the rules in order."""
