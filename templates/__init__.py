"""The templates of each target. Installed as `codegen.templates`."""
