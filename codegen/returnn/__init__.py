"""Both ways between specs and RETURNN's net dicts: the importer, and the target."""
