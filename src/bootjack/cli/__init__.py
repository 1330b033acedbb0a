"""The command: arguments in, output out."""
